"""Decide which stages an earlier run has done already."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import folded
from chainwf.core.plan.steps import BatchMap, Deliver
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.keys import result_keys
from chainwf.planner.ops import Op
from chainwf.planner.passes.chainer import Chained, Stage
from chainwf.runtime.batch import parts
from chainwf.runtime.batch.attempt import judged
from chainwf.runtime.run import BaseRun
from chainwf.runtime.stages import StageResult
from chainwf.runtime.state.cache import DAMAGED, Cache, Receipt, folder_for
from chainwf.runtime.state.portion_store import remove_others

MAX_SPARE_TRIAL_STAGES = 20


@dataclass(frozen=True)
class ReusePolicy:
    """Where a kind of run leaves its receipts, and under which keys. One that `keeps` its stages' rows reuses them."""

    folder: Path
    keys: Callable[[Chained], Mapping[Ref, str]]
    keeps: bool
    records: bool = True
    spare: int | None = None
    """How many receipts it keeps of nodes that are gone, as each name is that a node had while it was edited."""
    lock: Callable[[], AbstractContextManager[None]] = nullcontext
    is_durable: bool = False
    """Whether receipts are flushed to disk, and a write stays done although its target has changed since."""
    is_shared: bool = False
    """Whether they are for other runs, which check them for damage and count their rows as not read."""
    is_anew: bool = False


def policies_of(run: BaseRun) -> list[ReusePolicy]:
    """An incremental run on a server looks first at what it has done itself, and then at what earlier runs have."""
    config, keys = run.config, partial(result_keys, salt=run.salt)
    if sampler := config.sampler:
        folder, keys = folder_for(config.workflow, sampler.cache), partial(keys, trusts_code=False)
        return [ReusePolicy(folder, keys, sampler.reuses, records=sampler.reuses, spare=MAX_SPARE_TRIAL_STAGES)]
    policies, store = [], config.store
    if store:
        policies.append(ReusePolicy(store.stages, store.keys, keeps=True, lock=store.held, is_durable=True))
    if config.is_incremental or not store:
        folder, is_anew = folder_for(config.workflow, "stages"), config.full_refresh or bool(store and store.redone)
        policies.append(ReusePolicy(folder, keys, config.is_incremental, is_anew=is_anew, is_shared=True))
    return policies


class Reuse:
    def __init__(self, run: BaseRun) -> None:
        self.reusable: dict[Ref, StageResult] = {}
        self._run, self._ledgers = run, [_Ledger(policy, run) for policy in policies_of(run)]
        self._finders: dict[Ref, _Ledger] = {}

    def review(self, chained: Chained, planning: PlanningState) -> bool:
        """Find the reusable stages of a new plan. True if that brought facts which would change it."""
        self.reusable = {}
        for ledger in self._ledgers:
            ledger.open(chained)
        known = len(planning.schemas) + len(planning.outcomes)
        wanted = {*self._run.shown, *(ref for op in chained.plan.ops.values() if op.step is None for ref in op.inputs)}
        for ref, stage in reversed(list(chained.stages.items())):
            receipts = {ledger: receipt for ledger in self._ledgers if (receipt := ledger.find(stage.root))}
            if receipts and isinstance(stage.root.step, BatchMap):
                planning.schemas.setdefault(ref, next(iter(receipts.values())).schema)
            serving = (one for one, receipt in receipts.items() if one.serves(receipt, stage, chained, ref in wanted))
            if not (finder := next(serving, None)):
                wanted.update(stage.reads)
                continue
            self._finders[ref] = finder
            result = self.reusable[ref] = judged(stage.root, receipts[finder].result, self._run.embedded)
            if result.outcome:
                planning.outcomes[ref.node] = result.outcome
        return len(planning.schemas) + len(planning.outcomes) > known

    def started(self, stage: Stage) -> None:
        for ledger in self._ledgers:
            ledger.started(stage.root)

    def record(self, stage: Stage, result: StageResult) -> None:
        for ledger in self._ledgers:
            ledger.record(stage.root, result)

    def adopt(self, stage: Stage, result: StageResult) -> None:
        """A server's run shows its results from its own folder, also those that it took from an earlier run."""
        for ledger in self._ledgers[: self._ledgers.index(self._finders[stage.root.ref])]:
            ledger.started(stage.root)
            ledger.record(stage.root, result)

    def tidy(self, chained: Chained) -> None:
        if self._run.config.is_incremental:
            keeping = [ref for ref, stage in chained.stages.items() if stage.root.upkeep]
            remove_others(folder_for(self._run.config.workflow, "portions"), keeping)


class _Ledger:
    """The receipts of one policy."""

    def __init__(self, policy: ReusePolicy, run: BaseRun) -> None:
        self._policy, self._run = policy, run
        self._cache = Cache(policy.folder, run.folder, flushed=policy.is_durable, sealed=policy.is_shared)
        self._earlier_keys: dict[Ref, set[str]] = {}

    def open(self, chained: Chained) -> None:
        self._keys = self._policy.keys(chained)
        if self._policy.spare:
            self._cache.trim(chained.plan.ops, self._policy.spare)

    def find(self, root: Op) -> Receipt | None:
        if self._policy.is_anew or not self._policy.keeps:
            return None
        receipt = self._cache.find(root.ref, self._keys.get(root.ref))
        if root.ref in self._cache.damaged:
            self._run.warn_once([root.node.problem(NodeError(DAMAGED), "warning")])
        if receipt and self._policy.is_shared:
            return replace(receipt, result=replace(receipt.result, tallies=parts.unread(receipt.result.tallies)))
        return receipt

    def started(self, root: Op) -> None:
        """The next run starts from the same sample, so it will look under the key from before any widening."""
        key = self._keys.get(root.ref)
        earlier = self._earlier_keys.get(root.ref, set()) if isinstance(root.step, Deliver) else set()
        self._earlier_keys[root.ref] = {key, *earlier} if key else set()

    def record(self, root: Op, result: StageResult) -> None:
        if not self._policy.records:
            return
        target = root.step.sink.fingerprint() if isinstance(root.step, Deliver) else None
        # Of what is in the staging area, only that is fetched which people will look at.
        is_wanted = not result.stored or result.stored.is_local or root.ref in self._run.shown
        keep = (self._policy.keeps and is_wanted) or root.judge or (root.node.component and root.node.component.persist)
        if self._policy.is_shared and result.stored and parts.has_portions(result.stored):
            keep = False  # Its portions are kept already.
        with self._policy.lock():
            self._cache.record(root, self._earlier_keys[root.ref], result, target, bool(keep))

    def serves(self, receipt: Receipt, stage: Stage, chained: Chained, is_wanted: bool) -> bool:
        root = stage.root
        if isinstance(root.step, Deliver):
            # A target that cannot tell whether it has changed is written again, unless that would add rows twice.
            is_known = receipt.target is not None or root.appends
            return self._policy.is_durable or (is_known and receipt.target == root.step.sink.fingerprint())
        if receipt.result.stored:
            return root.is_action or covers(receipt.result, stage, chained)
        return not (root.judge or (stage.stores and is_wanted))


def covers(result: StageResult, stage: Stage, chained: Chained) -> bool:
    """Whether stored rows have the columns that are now needed of a stage, in their present types."""
    assert result.stored
    needs = chained.needs[stage.root.ref]
    return result.stored.schema.names == stage.root.full_schema.names and all(
        new.type == old.type and (result.needs is None or folded(new.name) in result.needs)
        for old, new in zip(result.stored.schema, stage.root.schema or (), strict=False)
        if needs is None or folded(new.name) in needs
    )

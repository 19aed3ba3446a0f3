"""`chainwf explain`"""

import textwrap
from typing import TYPE_CHECKING

from chainwf.cli.options import EngineName, File, NoChain, Params, WorkspaceName, params_of
from chainwf.cli.printing import report, visible
from chainwf.errors import counted, listing

if TYPE_CHECKING:
    from chainwf.planner.chain import Stage
    from chainwf.workflow.graph import Ref


def explain(
    file: File,
    param: Params = None,
    no_chain: NoChain = False,
    engine: EngineName = None,
    workspace: WorkspaceName = "default",
) -> None:
    """Print the stages that a run would have, and their SQL."""
    from chainwf.runtime import preview
    from chainwf.runtime.request import Request
    from chainwf.service import local
    from chainwf.workflow.document import load

    chained = preview.chained(
        Request(load(file), params_of(param), chain=not no_chain, engine=engine, host=local.host(workspace))
    )
    report(chained.plan.problems)
    ops = chained.plan.ops.values()
    numbers = {ref: number for number, ref in enumerate(chained.stages, 1)}
    print(visible(f"{file}: {counted(len({op.site.name for op in ops}), 'node')} in {counted(len(numbers), 'stage')}"))
    for stage in chained.stages.values():
        print(visible("\n" + _described(stage, numbers)))
    if later := dict.fromkeys(op.site.name for op in ops if op.step is None):
        print(visible(f"\nplanned during the run: {listing(later, 100)}"))


def _described(stage: "Stage", numbers: "dict[Ref, int]") -> str:
    from chainwf.connectors.files.locate import label
    from chainwf.dialect.syntax import to_display
    from chainwf.plan.shapes import shape_of
    from chainwf.plan.steps import Deliver, Query, Scan
    from chainwf.planner.statements import query_of

    facts = [f"reads the result of stage {numbers[ref]}" for ref in stage.reads if ref in numbers]
    for op in stage.ops:
        component, folder = op.site.component, op.site.contents.folder
        if component and isinstance(op.step, Scan) and (path := component.path_read()):
            facts.append(f"{op.ref}: reads {label(path, folder)}")
        elif component and isinstance(op.step, Deliver) and (path := component.path_written()):
            facts.append(f"{op.site.name}: writes {label(path, folder)}")
        elif isinstance(op.step, Query) and op.tree and not op.ref.internal:
            later = "; NULL stands in for the model until it is trained" * op.provisional
            facts.append(f"{op.ref}: {op.site.type}, {shape_of(op.tree)}{later}")
    if waits := dict.fromkeys(
        ref.node if ref.internal else str(ref) for op in stage.ops for ref in (*op.waits, *op.tolerates)
    ):
        facts.append(f"waits for {listing(waits)}")
    if not isinstance(stage.root.step, Deliver):
        facts.append(f"{'stored' if stage.stores else 'computed and counted'}: {stage.reason}")
    if stage.priority:
        facts.append(f"priority {stage.priority}")
    body = "\n".join([*facts, "", to_display(query_of(stage.ops))])
    return f"stage {numbers[stage.root.ref]}: {' > '.join(stage.nodes)}\n{textwrap.indent(body, '  ')}"

"""Workspaces, their members and their connections."""

from fastapi import APIRouter
from pydantic import Field

from chainwf.service import upkeep
from chainwf.service.account_records import DiskUse
from chainwf.service.accounts import connections, quotas, workspaces
from chainwf.service.accounts.access import require_name
from chainwf.service.http.dependencies import Body, Children, Here, Text, Who
from chainwf.service.records import Connection, ConnectionTest, RemoteTables, Share, SharedRole, Workspace
from chainwf.service.sandbox.tasks import connections as probes

router = APIRouter(tags=["workspaces"])


class NewWorkspace(Body):
    name: Text


class NewQuota(Body):
    size: Text | None = Field(description="Such as `20GB`; null for the server's usual quota.")


class NewShare(Body):
    role: SharedRole


class NewConnection(Body):
    url: Text


class TestedConnection(Body):
    url: Text | None = Field(None, description="For admins: try this one, which is not stored, in place of the name's.")
    notice: bool = Field(False, description="Post a test notice to it, as to a webhook.")


@router.get("/workspaces")
def list_workspaces(caller: Who) -> list[Workspace]:
    return workspaces.visible(caller)


@router.post("/workspaces")
def add_workspace(caller: Who, given: NewWorkspace) -> Workspace:
    workspaces.create(caller, given.name)
    return Workspace(name=given.name, role="editor")


@router.get("/disk")
def get_disk_use(access: Here) -> DiskUse:
    return quotas.use_of(access.store, access.workspace)


@router.put("/disk/quota", status_code=204)
def set_quota(access: Here, given: NewQuota) -> None:
    """For admins."""
    quotas.set_quota(access, given.size)


@router.post("/disk/free", status_code=204)
def free_space(access: Here) -> None:
    """Remove the workspace's caches, and the rows of all its ended runs but each workflow's last success."""
    upkeep.free_space(access)


@router.get("/shares")
def list_shares(access: Here) -> list[Share]:
    return workspaces.members(access)


@router.put("/shares/{user}", status_code=204)
def share(access: Here, user: str, given: NewShare) -> None:
    workspaces.share(access, user, given.role)


@router.delete("/shares/{user}", status_code=204)
def stop_sharing(access: Here, user: str) -> None:
    workspaces.share(access, user, None)


@router.get("/connections")
def list_connections(access: Here) -> list[Connection]:
    return connections.listed(access)


@router.put("/connections/{name}", status_code=204)
def define_connection(access: Here, name: str, given: NewConnection) -> None:
    """For admins. The URL is never shown again."""
    connections.define(access, name, given.url)


@router.post("/connections/{name}/test")
def test_connection(access: Here, sandbox: Children, name: str, given: TestedConnection) -> ConnectionTest:
    """Sign in and list what it holds. A connection that does not work is no error of the request."""
    access.require_writable()
    require_name(name)
    if given.url is not None:
        access.caller.require_admin()
        connections.kind_of(name, given.url)
    return sandbox.ask(access, probes.test, name, given.url, given.notice)


@router.get("/connections/{name}/tables")
def list_tables(access: Here, sandbox: Children, name: str, folder: Text = "") -> RemoteTables:
    """Its tables, collections, indexes or topics; or for S3 and HDFS, what is in a `folder`."""
    access.require_writable()
    require_name(name)
    return sandbox.ask(access, probes.tables, name, folder)


@router.delete("/connections/{name}", status_code=204)
def remove_connection(access: Here, name: str) -> None:
    connections.remove(access, name)

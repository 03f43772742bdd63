"""Organizations, people and roles on a server."""

import itertools

from .server import Account, Server

PASSWORD = "correct horse battery"

_serial = itertools.count(1)


def found_organization(server: Server) -> tuple[str, Account]:
    """Returns the name of a new organization, and its admin, `boss`."""
    name = f"organization{next(_serial)}"
    body = {"name": name, "admin_username": "boss"}
    return name, Account(
        server, "boss", server.admin.api("POST", "/v1/organizations", body)["token"]
    )


def hire(admin: Account, role: str = "builder") -> Account:
    """A new service account of the admin's organization."""
    name = f"{role}{next(_serial)}"
    admin.api("POST", "/v1/users", {"username": name})
    admin.api("PATCH", f"/v1/users/{name}", {"role": role})
    return Account(admin.server, name, admin.mint(name)["token"])


def invite(admin: Account, role: str = "builder") -> Account:
    """A person who has joined with PASSWORD, and holds the token of that login."""
    name = f"person{next(_serial)}"
    code = admin.api("POST", "/v1/invites", {"role": role})["invite"]
    body = {"invite": code, "username": name, "password": PASSWORD}
    return Account(
        admin.server, name, admin.server.http("POST", "/v1/signup", body).json()["token"]
    )

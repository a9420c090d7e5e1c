from sqlalchemy import text

from crossgate.store import relatives
from crossgate.store.db.schema import begin_migration, upgrade
from tests.store.contents import connected


def test_the_heads_stored_before_the_upgrade_lead_to_their_pull_requests(database_url):
    with connected(database_url) as connection:
        begin_migration(connection)
        upgrade(connection, "0001")
        connection.execute(
            text(
                "INSERT INTO pulls (repository_id, number, is_open, branch, head) "
                "VALUES (7, 1, false, 'a', 'abc'), (7, 2, true, 'b', NULL), (8, 3, true, 'c', 'abc')"
            )
        )
        upgrade(connection, "head")
        assert relatives.with_heads(connection, 7, ["abc", "def"]) == {(1, "abc")}

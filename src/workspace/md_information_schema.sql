-- MotherDuck's views. Each is a list that the gateway makes for the asking account:
-- brood_list('x') is the result of its operation `list_x`, as JSON.

CREATE VIEW all_databases AS
SELECT unnest(system.main.from_json(system.main.brood_list('all_databases'), '[{
    "alias": "VARCHAR", "is_attached": "BOOLEAN", "type": "VARCHAR",
    "fully_qualified_name": "VARCHAR"
}]'), max_depth := 2);

-- The relations for things that Brood does not have or does not count.
-- Tools join them, so they need their columns.

CREATE MACRO pg_aggregate() AS TABLE SELECT unnest(NULL::STRUCT(
    aggfnoid uint32, aggkind text, aggnumdirectargs int2, aggtransfn uint32, aggfinalfn uint32,
    aggcombinefn uint32, aggserialfn uint32, aggdeserialfn uint32, aggmtransfn uint32,
    aggminvtransfn uint32, aggmfinalfn uint32, aggfinalextra bool, aggmfinalextra bool,
    aggfinalmodify text, aggmfinalmodify text, aggsortop uint32, aggtranstype uint32,
    aggtransspace int4, aggmtranstype uint32, aggmtransspace int4, agginitval text,
    aggminitval text)) LIMIT 0;

CREATE MACRO pg_amop() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, amopfamily uint32, amoplefttype uint32, amoprighttype uint32, amopstrategy int2,
    amoppurpose text, amopopr uint32, amopmethod uint32, amopsortfamily uint32,
    tableoid uint32)) LIMIT 0;

CREATE MACRO pg_amproc() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, amprocfamily uint32, amproclefttype uint32, amprocrighttype uint32, amprocnum int2,
    amproc uint32, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_auth_members() AS TABLE SELECT unnest(NULL::STRUCT(
    roleid uint32, member uint32, grantor uint32, admin_option bool)) LIMIT 0;

CREATE MACRO pg_available_extensions() AS TABLE SELECT unnest(NULL::STRUCT(
    name text, default_version text, installed_version text, comment text)) LIMIT 0;

CREATE MACRO pg_cast() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, castsource uint32, casttarget uint32, castfunc uint32, castcontext text,
    castmethod text, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_conversion() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, conname text, connamespace uint32, conowner uint32, conforencoding int4,
    contoencoding int4, conproc uint32, condefault bool, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_db_role_setting() AS TABLE SELECT unnest(NULL::STRUCT(
    setdatabase uint32, setrole uint32, setconfig text[])) LIMIT 0;

CREATE MACRO pg_default_acl() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, defaclrole uint32, defaclnamespace uint32, defaclobjtype text, defaclacl text[],
    tableoid uint32)) LIMIT 0;

CREATE MACRO pg_depend() AS TABLE SELECT unnest(NULL::STRUCT(
    classid uint32, objid uint32, objsubid int4, refclassid uint32, refobjid uint32,
    refobjsubid int4, deptype text)) LIMIT 0;

CREATE MACRO pg_event_trigger() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, evtname text, evtevent text, evtowner uint32, evtfoid uint32, evtenabled text,
    evttags text[], tableoid uint32)) LIMIT 0;

CREATE MACRO pg_extension() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, extname text, extowner uint32, extnamespace uint32, extrelocatable bool,
    extversion text, extconfig uint32[], extcondition text[], tableoid uint32)) LIMIT 0;

CREATE MACRO pg_foreign_data_wrapper() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, fdwname text, fdwowner uint32, fdwhandler uint32, fdwvalidator uint32,
    fdwacl text[], fdwoptions text[], tableoid uint32)) LIMIT 0;

CREATE MACRO pg_foreign_server() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, srvname text, srvowner uint32, srvfdw uint32, srvtype text, srvversion text,
    srvacl text[], srvoptions text[], tableoid uint32)) LIMIT 0;

CREATE MACRO pg_foreign_table() AS TABLE SELECT unnest(NULL::STRUCT(
    ftrelid uint32, ftserver uint32, ftoptions text[])) LIMIT 0;

CREATE MACRO pg_group() AS TABLE SELECT unnest(NULL::STRUCT(
    groname text, grosysid uint32, grolist uint32[])) LIMIT 0;

CREATE MACRO pg_inherits() AS TABLE SELECT unnest(NULL::STRUCT(
    inhrelid uint32, inhparent uint32, inhseqno int4, inhdetachpending bool)) LIMIT 0;

CREATE MACRO pg_init_privs() AS TABLE SELECT unnest(NULL::STRUCT(
    objoid uint32, classoid uint32, objsubid int4, privtype text, initprivs text[])) LIMIT 0;

CREATE MACRO pg_largeobject_metadata() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, lomowner uint32, lomacl text[], tableoid uint32)) LIMIT 0;

CREATE MACRO pg_locks() AS TABLE SELECT unnest(NULL::STRUCT(
    locktype text, database uint32, relation uint32, page int4, tuple int2, virtualxid text,
    transactionid uint32, classid uint32, objid uint32, objsubid int2, virtualtransaction text,
    pid int4, mode text, granted bool, fastpath bool, waitstart timestamptz)) LIMIT 0;

CREATE MACRO pg_matviews() AS TABLE SELECT unnest(NULL::STRUCT(
    schemaname text, matviewname text, matviewowner text, tablespace text, hasindexes bool,
    ispopulated bool, definition text)) LIMIT 0;

CREATE MACRO pg_operator() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, oprname text, oprnamespace uint32, oprowner uint32, oprkind text, oprcanmerge bool,
    oprcanhash bool, oprleft uint32, oprright uint32, oprresult uint32, oprcom uint32,
    oprnegate uint32, oprcode uint32, oprrest uint32, oprjoin uint32, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_opfamily() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, opfmethod uint32, opfname text, opfnamespace uint32, opfowner uint32,
    tableoid uint32)) LIMIT 0;

CREATE MACRO pg_partitioned_table() AS TABLE SELECT unnest(NULL::STRUCT(
    partrelid uint32, partstrat text, partnatts int2, partdefid uint32, partattrs int2[],
    partclass uint32[], partcollation uint32[], partexprs text)) LIMIT 0;

CREATE MACRO pg_policies() AS TABLE SELECT unnest(NULL::STRUCT(
    schemaname text, tablename text, policyname text, permissive text, roles text[], cmd text,
    qual text, with_check text)) LIMIT 0;

CREATE MACRO pg_policy() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, polname text, polrelid uint32, polcmd text, polpermissive bool, polroles uint32[],
    polqual text, polwithcheck text, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_prepared_xacts() AS TABLE SELECT unnest(NULL::STRUCT(
    transaction uint32, gid text, prepared timestamptz, owner text, database text)) LIMIT 0;

CREATE MACRO pg_publication() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, pubname text, pubowner uint32, puballtables bool, pubinsert bool, pubupdate bool,
    pubdelete bool, pubtruncate bool, pubviaroot bool, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_publication_namespace() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, pnpubid uint32, pnnspid uint32, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_publication_rel() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, prpubid uint32, prrelid uint32, prqual text, prattrs int2[],
    tableoid uint32)) LIMIT 0;

CREATE MACRO pg_range() AS TABLE SELECT unnest(NULL::STRUCT(
    rngtypid uint32, rngsubtype uint32, rngmultitypid uint32, rngcollation uint32, rngsubopc uint32,
    rngcanonical uint32, rngsubdiff uint32)) LIMIT 0;

CREATE MACRO pg_replication_slots() AS TABLE SELECT unnest(NULL::STRUCT(
    slot_name text, plugin text, slot_type text, datoid uint32, database text, temporary bool,
    active bool, active_pid int4, xmin uint32, catalog_xmin uint32, restart_lsn text,
    confirmed_flush_lsn text, wal_status text, safe_wal_size int8, two_phase bool)) LIMIT 0;

CREATE MACRO pg_rewrite() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, rulename text, ev_class uint32, ev_type text, ev_enabled text, is_instead bool,
    ev_qual text, ev_action text, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_rules() AS TABLE SELECT unnest(NULL::STRUCT(
    schemaname text, tablename text, rulename text, definition text)) LIMIT 0;

CREATE MACRO pg_seclabel() AS TABLE SELECT unnest(NULL::STRUCT(
    objoid uint32, classoid uint32, objsubid int4, provider text, label text)) LIMIT 0;

CREATE MACRO pg_shdepend() AS TABLE SELECT unnest(NULL::STRUCT(
    dbid uint32, classid uint32, objid uint32, objsubid int4, refclassid uint32, refobjid uint32,
    deptype text)) LIMIT 0;

CREATE MACRO pg_shdescription() AS TABLE SELECT unnest(NULL::STRUCT(
    objoid uint32, classoid uint32, description text)) LIMIT 0;

CREATE MACRO pg_stat_database() AS TABLE SELECT unnest(NULL::STRUCT(
    datid uint32, datname text, numbackends int4, xact_commit int8, xact_rollback int8,
    blks_read int8, blks_hit int8, tup_returned int8, tup_fetched int8, tup_inserted int8,
    tup_updated int8, tup_deleted int8, conflicts int8, temp_files int8, temp_bytes int8,
    deadlocks int8, checksum_failures int8, checksum_last_failure timestamptz, blk_read_time float8,
    blk_write_time float8, session_time float8, active_time float8, idle_in_transaction_time float8,
    sessions int8, sessions_abandoned int8, sessions_fatal int8, sessions_killed int8,
    stats_reset timestamptz)) LIMIT 0;

CREATE MACRO pg_stat_gssapi() AS TABLE SELECT unnest(NULL::STRUCT(
    pid int4, gss_authenticated bool, principal text, encrypted bool)) LIMIT 0;

CREATE MACRO pg_stat_replication() AS TABLE SELECT unnest(NULL::STRUCT(
    pid int4, usesysid uint32, usename text, application_name text, client_addr text,
    client_hostname text, client_port int4, backend_start timestamptz, backend_xmin uint32,
    state text, sent_lsn text, write_lsn text, flush_lsn text, replay_lsn text, write_lag text,
    flush_lag text, replay_lag text, sync_priority int4, sync_state text,
    reply_time timestamptz)) LIMIT 0;

CREATE MACRO pg_stat_ssl() AS TABLE SELECT unnest(NULL::STRUCT(
    pid int4, ssl bool, version text, cipher text, bits int4, client_dn text, client_serial text,
    issuer_dn text)) LIMIT 0;

CREATE MACRO pg_stat_user_indexes() AS TABLE SELECT unnest(NULL::STRUCT(
    relid uint32, indexrelid uint32, schemaname text, relname text, indexrelname text,
    idx_scan int8, idx_tup_read int8, idx_tup_fetch int8)) LIMIT 0;

CREATE MACRO pg_statio_user_tables() AS TABLE SELECT unnest(NULL::STRUCT(
    relid uint32, schemaname text, relname text, heap_blks_read int8, heap_blks_hit int8,
    idx_blks_read int8, idx_blks_hit int8, toast_blks_read int8, toast_blks_hit int8,
    tidx_blks_read int8, tidx_blks_hit int8)) LIMIT 0;

CREATE MACRO pg_statistic_ext() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, stxrelid uint32, stxname text, stxnamespace uint32, stxowner uint32,
    stxstattarget int4, stxkeys int2[], stxkind text[], stxexprs text, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_stats() AS TABLE SELECT unnest(NULL::STRUCT(
    schemaname text, tablename text, attname text, inherited bool, null_frac float4, avg_width int4,
    n_distinct float4, most_common_vals text, most_common_freqs float4[], histogram_bounds text,
    correlation float4, most_common_elems text, most_common_elem_freqs float4[],
    elem_count_histogram float4[])) LIMIT 0;

CREATE MACRO pg_subscription() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, subdbid uint32, subskiplsn text, subname text, subowner uint32, subenabled bool,
    subbinary bool, substream bool, subtwophasestate text, subdisableonerr bool, subconninfo text,
    subslotname text, subsynccommit text, subpublications text[], tableoid uint32)) LIMIT 0;

CREATE MACRO pg_trigger() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, tgrelid uint32, tgparentid uint32, tgname text, tgfoid uint32, tgtype int2,
    tgenabled text, tgisinternal bool, tgconstrrelid uint32, tgconstrindid uint32,
    tgconstraint uint32, tgdeferrable bool, tginitdeferred bool, tgnargs int2, tgattr int2[],
    tgargs text, tgqual text, tgoldtable text, tgnewtable text, tableoid uint32)) LIMIT 0;

CREATE MACRO pg_ts_config() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, cfgname text, cfgnamespace uint32, cfgowner uint32, cfgparser uint32,
    tableoid uint32)) LIMIT 0;

CREATE MACRO pg_user_mapping() AS TABLE SELECT unnest(NULL::STRUCT(
    oid uint32, umuser uint32, umserver uint32, umoptions text[], tableoid uint32)) LIMIT 0;

CREATE MACRO pg_user_mappings() AS TABLE SELECT unnest(NULL::STRUCT(
    umid uint32, srvid uint32, srvname text, umuser uint32, usename text,
    umoptions text[])) LIMIT 0;

CREATE MACRO information_schema_column_privileges() AS TABLE SELECT unnest(NULL::STRUCT(
    grantor text, grantee text, table_catalog text, table_schema text, table_name text,
    column_name text, privilege_type text, is_grantable text)) LIMIT 0;

CREATE MACRO information_schema_domains() AS TABLE SELECT unnest(NULL::STRUCT(
    domain_catalog text, domain_schema text, domain_name text, data_type text,
    character_maximum_length int4, character_octet_length int4, character_set_catalog text,
    character_set_schema text, character_set_name text, collation_catalog text,
    collation_schema text, collation_name text, numeric_precision int4,
    numeric_precision_radix int4, numeric_scale int4, datetime_precision int4, interval_type text,
    interval_precision int4, domain_default text, udt_catalog text, udt_schema text, udt_name text,
    scope_catalog text, scope_schema text, scope_name text, maximum_cardinality int4,
    dtd_identifier text)) LIMIT 0;

CREATE MACRO information_schema_element_types() AS TABLE SELECT unnest(NULL::STRUCT(
    object_catalog text, object_schema text, object_name text, object_type text,
    collection_type_identifier text, data_type text, character_maximum_length int4,
    character_octet_length int4, character_set_catalog text, character_set_schema text,
    character_set_name text, collation_catalog text, collation_schema text, collation_name text,
    numeric_precision int4, numeric_precision_radix int4, numeric_scale int4,
    datetime_precision int4, interval_type text, interval_precision int4, domain_default text,
    udt_catalog text, udt_schema text, udt_name text, scope_catalog text, scope_schema text,
    scope_name text, maximum_cardinality int4, dtd_identifier text)) LIMIT 0;

CREATE MACRO information_schema_parameters() AS TABLE SELECT unnest(NULL::STRUCT(
    specific_catalog text, specific_schema text, specific_name text, ordinal_position int4,
    parameter_mode text, is_result text, as_locator text, parameter_name text, data_type text,
    character_maximum_length int4, character_octet_length int4, character_set_catalog text,
    character_set_schema text, character_set_name text, collation_catalog text,
    collation_schema text, collation_name text, numeric_precision int4,
    numeric_precision_radix int4, numeric_scale int4, datetime_precision int4, interval_type text,
    interval_precision int4, udt_catalog text, udt_schema text, udt_name text, scope_catalog text,
    scope_schema text, scope_name text, maximum_cardinality int4, dtd_identifier text,
    parameter_default text)) LIMIT 0;

CREATE MACRO information_schema_triggers() AS TABLE SELECT unnest(NULL::STRUCT(
    trigger_catalog text, trigger_schema text, trigger_name text, event_manipulation text,
    event_object_catalog text, event_object_schema text, event_object_table text, action_order int4,
    action_condition text, action_statement text, action_orientation text, action_timing text,
    action_reference_old_table text, action_reference_new_table text, action_reference_old_row text,
    action_reference_new_row text, created text)) LIMIT 0;

CREATE MACRO information_schema_view_table_usage() AS TABLE SELECT unnest(NULL::STRUCT(
    view_catalog text, view_schema text, view_name text, table_catalog text, table_schema text,
    table_name text)) LIMIT 0;

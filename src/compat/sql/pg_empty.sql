-- The relations for things that Brood does not have. Tools join them, so they need their columns.

CREATE MACRO pg_aggregate() AS TABLE SELECT unnest(NULL::STRUCT(
    aggfnoid oid, aggkind text, aggnumdirectargs int2, aggtransfn oid, aggfinalfn oid,
    aggcombinefn oid, aggserialfn oid, aggdeserialfn oid, aggmtransfn oid, aggminvtransfn oid,
    aggmfinalfn oid, aggfinalextra bool, aggmfinalextra bool, aggfinalmodify text,
    aggmfinalmodify text, aggsortop oid, aggtranstype oid, aggtransspace int4, aggmtranstype oid,
    aggmtransspace int4, agginitval text, aggminitval text)) LIMIT 0;

CREATE MACRO pg_amop() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, amopfamily oid, amoplefttype oid, amoprighttype oid, amopstrategy int2,
    amoppurpose text, amopopr oid, amopmethod oid, amopsortfamily oid)) LIMIT 0;

CREATE MACRO pg_amproc() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, amprocfamily oid, amproclefttype oid, amprocrighttype oid, amprocnum int2,
    amproc oid)) LIMIT 0;

CREATE MACRO pg_auth_members() AS TABLE SELECT unnest(NULL::STRUCT(
    roleid oid, member oid, grantor oid, admin_option bool)) LIMIT 0;

CREATE MACRO pg_available_extensions() AS TABLE SELECT unnest(NULL::STRUCT(
    name text, default_version text, installed_version text, comment text)) LIMIT 0;

CREATE MACRO pg_cast() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, castsource oid, casttarget oid, castfunc oid, castcontext text,
    castmethod text)) LIMIT 0;

CREATE MACRO pg_conversion() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, conname text, connamespace oid, conowner oid, conforencoding int4, contoencoding int4,
    conproc oid, condefault bool)) LIMIT 0;

CREATE MACRO pg_db_role_setting() AS TABLE SELECT unnest(NULL::STRUCT(
    setdatabase oid, setrole oid, setconfig text[])) LIMIT 0;

CREATE MACRO pg_default_acl() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype text, defaclacl text[])) LIMIT 0;

CREATE MACRO pg_depend() AS TABLE SELECT unnest(NULL::STRUCT(
    classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4,
    deptype text)) LIMIT 0;

CREATE MACRO pg_event_trigger() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, evtname text, evtevent text, evtowner oid, evtfoid oid, evtenabled text,
    evttags text[])) LIMIT 0;

CREATE MACRO pg_extension() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, extname text, extowner oid, extnamespace oid, extrelocatable bool, extversion text,
    extconfig oid[], extcondition text[])) LIMIT 0;

CREATE MACRO pg_foreign_data_wrapper() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, fdwname text, fdwowner oid, fdwhandler oid, fdwvalidator oid, fdwacl text[],
    fdwoptions text[])) LIMIT 0;

CREATE MACRO pg_foreign_server() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, srvname text, srvowner oid, srvfdw oid, srvtype text, srvversion text, srvacl text[],
    srvoptions text[])) LIMIT 0;

CREATE MACRO pg_foreign_table() AS TABLE SELECT unnest(NULL::STRUCT(
    ftrelid oid, ftserver oid, ftoptions text[])) LIMIT 0;

CREATE MACRO pg_group() AS TABLE SELECT unnest(NULL::STRUCT(
    groname text, grosysid oid, grolist oid[])) LIMIT 0;

CREATE MACRO pg_inherits() AS TABLE SELECT unnest(NULL::STRUCT(
    inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool)) LIMIT 0;

CREATE MACRO pg_init_privs() AS TABLE SELECT unnest(NULL::STRUCT(
    objoid oid, classoid oid, objsubid int4, privtype text, initprivs text[])) LIMIT 0;

CREATE MACRO pg_largeobject_metadata() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, lomowner oid, lomacl text[])) LIMIT 0;

CREATE MACRO pg_locks() AS TABLE SELECT unnest(NULL::STRUCT(
    locktype text, database oid, relation oid, page int4, tuple int2, virtualxid text,
    transactionid oid, classid oid, objid oid, objsubid int2, virtualtransaction text, pid int4,
    mode text, granted bool, fastpath bool, waitstart timestamptz)) LIMIT 0;

CREATE MACRO pg_matviews() AS TABLE SELECT unnest(NULL::STRUCT(
    schemaname text, matviewname text, matviewowner text, tablespace text, hasindexes bool,
    ispopulated bool, definition text)) LIMIT 0;

CREATE MACRO pg_operator() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, oprname text, oprnamespace oid, oprowner oid, oprkind text, oprcanmerge bool,
    oprcanhash bool, oprleft oid, oprright oid, oprresult oid, oprcom oid, oprnegate oid,
    oprcode oid, oprrest oid, oprjoin oid)) LIMIT 0;

CREATE MACRO pg_opfamily() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, opfmethod oid, opfname text, opfnamespace oid, opfowner oid)) LIMIT 0;

CREATE MACRO pg_partitioned_table() AS TABLE SELECT unnest(NULL::STRUCT(
    partrelid oid, partstrat text, partnatts int2, partdefid oid, partattrs int2[], partclass oid[],
    partcollation oid[], partexprs text)) LIMIT 0;

CREATE MACRO pg_policies() AS TABLE SELECT unnest(NULL::STRUCT(
    schemaname text, tablename text, policyname text, permissive text, roles text[], cmd text,
    qual text, with_check text)) LIMIT 0;

CREATE MACRO pg_policy() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, polname text, polrelid oid, polcmd text, polpermissive bool, polroles oid[],
    polqual text, polwithcheck text)) LIMIT 0;

CREATE MACRO pg_prepared_xacts() AS TABLE SELECT unnest(NULL::STRUCT(
    transaction oid, gid text, prepared timestamptz, owner text, database text)) LIMIT 0;

CREATE MACRO pg_publication() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, pubname text, pubowner oid, puballtables bool, pubinsert bool, pubupdate bool,
    pubdelete bool, pubtruncate bool, pubviaroot bool)) LIMIT 0;

CREATE MACRO pg_publication_namespace() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, pnpubid oid, pnnspid oid)) LIMIT 0;

CREATE MACRO pg_publication_rel() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2[])) LIMIT 0;

CREATE MACRO pg_range() AS TABLE SELECT unnest(NULL::STRUCT(
    rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid,
    rngcanonical oid, rngsubdiff oid)) LIMIT 0;

CREATE MACRO pg_rewrite() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, rulename text, ev_class oid, ev_type text, ev_enabled text, is_instead bool,
    ev_qual text, ev_action text)) LIMIT 0;

CREATE MACRO pg_rules() AS TABLE SELECT unnest(NULL::STRUCT(
    schemaname text, tablename text, rulename text, definition text)) LIMIT 0;

CREATE MACRO pg_seclabel() AS TABLE SELECT unnest(NULL::STRUCT(
    objoid oid, classoid oid, objsubid int4, provider text, label text)) LIMIT 0;

CREATE MACRO pg_shdepend() AS TABLE SELECT unnest(NULL::STRUCT(
    dbid oid, classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid,
    deptype text)) LIMIT 0;

CREATE MACRO pg_shdescription() AS TABLE SELECT unnest(NULL::STRUCT(
    objoid oid, classoid oid, description text)) LIMIT 0;

CREATE MACRO pg_stat_user_indexes() AS TABLE SELECT unnest(NULL::STRUCT(
    relid oid, indexrelid oid, schemaname text, relname text, indexrelname text, idx_scan int8,
    idx_tup_read int8, idx_tup_fetch int8)) LIMIT 0;

CREATE MACRO pg_statistic_ext() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, stxrelid oid, stxname text, stxnamespace oid, stxowner oid, stxstattarget int4,
    stxkeys int2[], stxkind text[], stxexprs text)) LIMIT 0;

CREATE MACRO pg_stats() AS TABLE SELECT unnest(NULL::STRUCT(
    schemaname text, tablename text, attname text, inherited bool, null_frac float4, avg_width int4,
    n_distinct float4, most_common_vals text, most_common_freqs float4[], histogram_bounds text,
    correlation float4, most_common_elems text, most_common_elem_freqs float4[],
    elem_count_histogram float4[])) LIMIT 0;

CREATE MACRO pg_subscription() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, subdbid oid, subskiplsn text, subname text, subowner oid, subenabled bool,
    subbinary bool, substream bool, subtwophasestate text, subdisableonerr bool, subconninfo text,
    subslotname text, subsynccommit text, subpublications text[])) LIMIT 0;

CREATE MACRO pg_trigger() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, tgrelid oid, tgparentid oid, tgname text, tgfoid oid, tgtype int2, tgenabled text,
    tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable bool,
    tginitdeferred bool, tgnargs int2, tgattr int2[], tgargs text, tgqual text, tgoldtable text,
    tgnewtable text)) LIMIT 0;

CREATE MACRO pg_ts_config() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, cfgname text, cfgnamespace oid, cfgowner oid, cfgparser oid)) LIMIT 0;

CREATE MACRO pg_user_mapping() AS TABLE SELECT unnest(NULL::STRUCT(
    oid oid, umuser oid, umserver oid, umoptions text[])) LIMIT 0;

CREATE MACRO pg_user_mappings() AS TABLE SELECT unnest(NULL::STRUCT(
    umid oid, srvid oid, srvname text, umuser oid, usename text, umoptions text[])) LIMIT 0;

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

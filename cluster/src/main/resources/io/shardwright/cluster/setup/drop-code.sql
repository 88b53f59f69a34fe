-- Drops the code in schema shardwright that the scripts and refresh_rules() make again, so that none of an earlier
-- release is left. What a user's table still depends on stays, and is replaced in place. So do the functions that
-- Java writes for each group and global index.
DO $$
DECLARE
    command text;
    dropped boolean := true;
BEGIN
    -- The triggers that mark members and feed global indexes hold state. All others are derived from those.
    FOR command IN
        SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass)
        FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
        WHERE p.pronamespace = 'shardwright'::regnamespace AND tgparentid = 0
          AND tgname ~ '^(\d )?shardwright_' AND tgname <> 'shardwright_member' AND tgname NOT LIKE 'shardwright\_index\_%'
          AND tgrelid IN (SELECT oid FROM pg_class WHERE pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE'))
    LOOP
        EXECUTE command;
    END LOOP;
    WHILE dropped LOOP
        dropped := false;
        FOR command IN
            SELECT format('DROP ROUTINE %s', oid::regprocedure) FROM pg_proc
            WHERE pronamespace = 'shardwright'::regnamespace AND pg_has_role(proowner, 'USAGE')
              AND proname !~ '^(owns_[0-9a-f]{16}|index_[0-9a-f]{8}_(record|write))$'
            UNION ALL
            SELECT format('DROP VIEW %s', oid::regclass) FROM pg_class
            WHERE relnamespace = 'shardwright'::regnamespace AND relkind = 'v'
        LOOP
            BEGIN
                EXECUTE command;
                dropped := true;
            EXCEPTION WHEN dependent_objects_still_exist THEN
                NULL;
            END;
        END LOOP;
    END LOOP;
END $$;

-- The triggers by which a row in one of these tables has a function run at the commit, even if triggers are silenced.
-- PostgreSQL has no CREATE OR REPLACE for a constraint trigger.
DO $$
DECLARE
    wanted record;
BEGIN
    FOR wanted IN SELECT * FROM (VALUES
        ('shardwright_drained', 'open_feed', 'require_drained'),
        ('shardwright_entries_taken', 'owed_entries', 'require_entries_taken'),
        ('shardwright_checks_made', 'owed_checks', 'require_checks_made')) t (name, relation, function)
    LOOP
        BEGIN
            EXECUTE format('CREATE CONSTRAINT TRIGGER %1$I AFTER INSERT ON shardwright.%2$I
                DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION shardwright.%3$I();
                ALTER TABLE shardwright.%2$I ENABLE ALWAYS TRIGGER %1$I', wanted.name, wanted.relation, wanted.function);
        EXCEPTION WHEN duplicate_object THEN
            NULL;
        END;
    END LOOP;
END $$;

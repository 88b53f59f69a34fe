package io.shardwright.sql.schema;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Exclusion;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Operator;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.core.schema.UniqueIndex;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class SchemaReaderTest {
    private static EmbeddedPostgres server;
    private static Schema schema;

    @BeforeAll
    static void createSchema() throws IOException, SQLException {
        server = EmbeddedPostgres.builder().setLocaleConfig("locale", "C").start();
        try (Connection connection = connect()) {
            execute(connection, """
                    CREATE ROLE nobody;
                    CREATE SCHEMA shardwright; CREATE TABLE shardwright.hidden ();
                    CREATE COLLATION folded (provider = icu, locale = '@colStrength=secondary', deterministic = false);
                    CREATE DOMAIN code AS varchar(3) DEFAULT 'x'; CREATE DOMAIN inner_code AS code;
                    CREATE TYPE mood AS ENUM ('ok');
                    CREATE TABLE owners (gone int, id serial PRIMARY KEY, code inner_code, mood mood,
                        name text COLLATE folded, twice int GENERATED ALWAYS AS (id * 2) STORED,
                        born date DEFAULT '2024-02-01' CHECK (born > '2000-03-04'), span int4range, spot int4range,
                        EXCLUDE USING gist (span WITH =, spot WITH &&));
                    ALTER TABLE owners DROP gone;
                    CREATE UNIQUE INDEX odd ON owners (born, lower(code)) INCLUDE (mood) WHERE id > 0;
                    CREATE TABLE pets (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                        owner int REFERENCES owners ON DELETE CASCADE DEFERRABLE) PARTITION BY RANGE (id);
                    CREATE TABLE pets_1 PARTITION OF pets DEFAULT;
                    CREATE TABLE toys (pet bigint REFERENCES pets);
                    ALTER TABLE toys ENABLE ROW LEVEL SECURITY;
                    CREATE POLICY mine ON toys USING (pet > 0);
                    CREATE VIEW names WITH (security_invoker = on) AS SELECT name FROM owners;
                    CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
                    CREATE TRIGGER touched BEFORE INSERT OR UPDATE ON owners FOR EACH ROW EXECUTE FUNCTION touch('é', '');
                    CREATE FUNCTION pick(a int, OUT b int, c int DEFAULT 1) STABLE RETURN (SELECT max(id) FROM owners);
                    CREATE OPERATOR === (leftarg = int, rightarg = int, function = pick);
                    SET ROLE nobody""");
            schema = SchemaReader.parse(text(connection, SchemaReader.QUERY));
        }
    }

    @AfterAll
    static void stop() throws IOException {
        server.close();
    }

    @Test
    void readsColumnsThroughDomains() {
        Table owners = table("owners");
        Column code = owners.column("code").orElseThrow();
        assertThat(owners.columnNames()).startsWith("id", "code", "mood");
        assertThat(code.type()).isEqualTo("public.inner_code");
        assertThat(code.keyType()).contains(KeyType.VARCHAR);
        assertThat(code.typeModifier()).isEqualTo(7);
        assertThat(code.defaultExpression()).contains("'x'::character varying");
        assertThat(code.collation()).contains(new Collation("\"default\"", true, true));
        assertThat(owners.column("mood").orElseThrow().keyType()).isEmpty();
        assertThat(owners.column("name").orElseThrow().collation())
                .contains(new Collation("public.folded", false, false));
        assertThat(owners.column("twice").orElseThrow().generated()).isTrue();
    }

    @Test
    void findsTheSequencesOfSerialAndIdentityColumns() {
        assertThat(table("owners").columns().get(0).sequence()).contains(TableName.of("owners_id_seq"));
        assertThat(table("pets").columns().get(0).identity()).isEqualTo(Column.Identity.ALWAYS);
        assertThat(table("pets_1").columns().get(0).sequence()).contains(TableName.of("pets_id_seq"));
    }

    @Test
    void readsConstraintsAndPartitions() {
        assertThat(table("owners").uniqueIndexes())
                .contains(new UniqueIndex(
                        "odd", false, List.of("born"), List.of("lower((code)::text)"), Optional.of("(id > 0)"), false));
        assertThat(table("owners").exclusions())
                .extracting(Exclusion::equalColumns)
                .containsExactly(List.of("span"));
        assertThat(table("pets").foreignKeys())
                .containsExactly(new ForeignKey(
                        "pets_owner_fkey",
                        List.of("owner"),
                        TableName.of("owners"),
                        List.of("id"),
                        ForeignKey.Action.NO_ACTION,
                        ForeignKey.Action.CASCADE,
                        true));
        assertThat(table("toys").foreignKeys()).extracting(ForeignKey::target).containsExactly(TableName.of("pets"));
        assertThat(table("toys").rowSecurity().policyExpressions()).containsExactly("(pet > 0)");
        assertThat(schema.root(table("pets_1"))).isEqualTo(table("pets"));
    }

    @Test
    void readsCode() {
        assertThat(table("names").view().orElseThrow().definition()).endsWith("FROM public.owners");
        assertThat(table("names").view().orElseThrow().securityInvoker()).isTrue();
        assertThat(table("owners").triggers())
                .containsExactly(new Trigger(
                        "touched",
                        TableName.of("touch"),
                        Trigger.Timing.BEFORE,
                        Set.of(Trigger.Event.INSERT, Trigger.Event.UPDATE),
                        true,
                        List.of("é", ""),
                        ""));
        Routine pick = schema.routines(TableName.of("pick")).get(0);
        assertThat(pick.arguments()).extracting(Routine.Argument::name).containsExactly("a", "c");
        assertThat(pick.body()).contains("public.owners");
        assertThat(schema.operators()).containsExactly(new Operator("public", "===", TableName.of("pick")));
        assertThat(schema.builtIns().aggregates()).contains("sum");
        assertThat(schema.builtIns().volatiles()).contains("random");
    }

    @Test
    void seesOwnTemporaryTablesOnlyAndLeavesSettingsAlone() throws SQLException {
        try (Connection other = connect();
                Connection own = connect()) {
            execute(other, "CREATE TEMPORARY TABLE theirs ()");
            own.setAutoCommit(false);
            execute(own, "CREATE TEMPORARY TABLE owners (); SET search_path = shardwright, public");
            Schema seen = SchemaReader.parse(text(own, SchemaReader.QUERY));
            assertThat(seen.tables())
                    .filteredOn(table -> !table.name().schema().equals("public"))
                    .extracting(Table::name)
                    .containsExactly(new TableName("pg_temp", "owners"));
            assertThat(seen.table(TableName.of("names"))).contains(table("names"));
            assertThat(text(own, "SHOW search_path")).isEqualTo("shardwright, public");
            own.commit();
            assertThat(text(own, "SHOW search_path")).isEqualTo("shardwright, public");
        }
    }

    private static Table table(String name) {
        return schema.table(TableName.of(name)).orElseThrow();
    }

    private static Connection connect() throws SQLException {
        return server.getPostgresDatabase().getConnection();
    }

    private static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private static String text(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery(sql)) {
            result.next();
            return result.getString(1);
        }
    }
}

package io.shardwright.core.design;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DesignFileTest {
    private static final String WHOLE = """
            groups:
              customer:
                placement: ring
                virtualNodes: 64
                salt: [txn_id]
                tables:
                  customers: &key {customer_id: hashed}
                  Shop."tax.2024": *key
              event: # größe
                splitAt:
                  - [010, "2000-01-01 01:00+01"]
                  - NO
                  - ["null", null]
                tables:
                  events: {device_id: 1, ts: 1}
            reference: [merchants, currencies]
            indexes:
              by_id: {table: customers, columns: [txn_id], unique: true, mode: sync}
            functions:
              add_credit: {group: customer, argument: id}
            cache:
              customers:
              merchants: {staleness: 60, redis: "redis://app@[::1]/3"}
            """;

    @Test
    void tellsAChildTableFromAKeyOfAColumnNamedParent() {
        Design design = DesignFile.parse("""
                groups:
                  g:
                    tables:
                      hashed: {parent: HASHED}
                      tasks: {parent: public.hashed}
                      notes: {parent: tasks, by: [task], references: [number]}
                  h:
                    tables: {trees: {parent: 1, by: 1}, twigs: {parent: , by: }}
                """);
        assertThat(design.groups().get(0).key()).isEqualTo(ShardKey.of(ShardKey.hashed("parent")));
        assertThat(design.groups().get(0).children())
                .containsExactly(
                        Map.entry(
                                TableName.of("tasks"), new ParentDesign(TableName.of("hashed"), List.of(), List.of())),
                        Map.entry(
                                TableName.of("notes"),
                                new ParentDesign(TableName.of("tasks"), List.of("task"), List.of("number"))));
        assertThat(design.groups().get(1).tables().values())
                .containsOnly(ShardKey.parse("parent, by"))
                .hasSize(2);
        assertThat(DesignFile.parse(DesignFile.write(design))).isEqualTo(design);
    }

    @Test
    void readsEveryField() {
        Design design = DesignFile.parse(WHOLE);
        GroupDesign customer = design.groups().get(0);
        assertThat(customer.placement()).isEqualTo(Placement.of(Placement.Kind.RING, 64));
        assertThat(customer.salt()).containsExactly("txn_id");
        assertThat(customer.tables())
                .containsEntry(new TableName("Shop", "tax.2024"), ShardKey.of(ShardKey.hashed("customer_id")));
        GroupDesign event = design.groups().get(1);
        assertThat(event.placement()).isEqualTo(Placement.of(Placement.Kind.RANGE));
        assertThat(event.boundaries(
                        List.of(new KeyField(KeyType.TEXT, false), new KeyField(KeyType.TIMESTAMPTZ, false))))
                .containsExactly(
                        Token.of(KeyValue.of("010"), KeyValue.of(0)),
                        Token.of(KeyValue.of("NO")),
                        Token.of(KeyValue.of("null"), KeyValue.NULL));
        assertThat(design.reference()).containsExactly(TableName.of("merchants"), TableName.of("currencies"));
        assertThat(design.indexes())
                .containsExactly(new IndexDesign(
                        "by_id", TableName.of("customers"), List.of("txn_id"), true, IndexDesign.Mode.SYNC));
        assertThat(design.functions())
                .containsExactly(new LocalFunction(TableName.of("add_credit"), "customer", List.of("id")));
        assertThat(design.cache())
                .containsExactly(
                        CacheDesign.of(TableName.of("customers")),
                        new CacheDesign(
                                TableName.of("merchants"),
                                60,
                                Optional.of(new RedisUrl(false, Optional.of("app"), "[::1]", 6379, 3))));
        assertThat(DesignFile.parse("cache: [customers]").cache())
                .containsExactly(design.cache().get(0));
    }

    @Test
    void whatIsWrittenReadsBack() {
        Design design = DesignFile.parse(WHOLE);
        assertThat(DesignFile.write(design))
                .startsWith("version: 1\n")
                .contains("      events: {device_id: 1, ts: 1}\n");
        assertThat(DesignFile.parse(DesignFile.write(design))).isEqualTo(design);
        assertThat(DesignFile.parse(DesignFile.toJson(design).toString())).isEqualTo(design);
        assertThat(DesignFile.parse(DesignFile.toJson(design).toPrettyString().replace("  ", "\t")))
                .isEqualTo(design);
    }

    @Test
    void aFileAsEditorsSaveItReadsTheSame(@TempDir Path folder) throws IOException {
        Design design = DesignFile.parse(WHOLE);
        Path file = folder.resolve("design.yaml");
        String edited = WHOLE.replace("splitAt", "split_at")
                .replace("groups", "Groups")
                .replace("ring", "RING")
                .replace("\n", " \r\n\r\n");
        assertThat(DesignFile.read(Files.writeString(file, "\ufeff---\r\n" + edited)))
                .isEqualTo(design);
        assertThat(DesignFile.read(Files.writeString(file, WHOLE, UTF_16))).isEqualTo(design);
        assertThatThrownBy(() -> DesignFile.read(Files.writeString(file, WHOLE, ISO_8859_1)))
                .hasMessageContaining("not text in UTF-8");
        assertThatThrownBy(() -> DesignFile.read(folder.resolve("none.yaml"))).hasMessageContaining("there is no file");
        assertThatThrownBy(() -> DesignFile.read(folder))
                .isInstanceOf(ShardwrightException.class)
                .hasMessageContaining("directory");
    }

    @Test
    void namesTakeTheDatabasesLetterCase() {
        Schema schema = Schema.of(List.of(
                Table.builder(TableName.of("User")).column("tenantId", "int").build(),
                Table.builder(TableName.of("plan")).build(),
                Table.builder(TableName.of("Plan")).build()));
        Design design = DesignFile.parse("{groups: {g: {tables: {user: {TENANTID: 1}}}}, reference: [Plan, PLAN]}")
                .spelledAs(schema);
        assertThat(design.groups().get(0).tables()).isEqualTo(Map.of(TableName.of("User"), ShardKey.parse("tenantId")));
        assertThat(design.reference()).containsExactly(TableName.of("Plan"), TableName.of("PLAN"));
        assertThatThrownBy(() -> DesignFile.parse("reference: [user, USER]").spelledAs(schema))
                .hasMessageContaining("twice");
    }

    @Test
    void aBoundaryMustBeOfItsFieldsType() {
        GroupDesign group = DesignFile.parse("groups: {g: {splitAt: [03/04/2024], tables: {t: {day: 1}}}}")
                .groups()
                .get(0);
        assertThatThrownBy(() -> group.boundaries(List.of(new KeyField(KeyType.DATE, false))))
                .hasMessage("groups.g.splitAt: cannot read \"03/04/2024\" as a value of day (date)");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                                                              | the design is empty
            '{version: 2, zones: []}'                                       | version: the file is of version 2
            [a]                                                             | expected a mapping, but found a list
            'group: {}'                                                     | unknown field "group"
            'groups: {g: {tables: {t: {a: 1}'                               | line 1, column
            'groups: &a {g: *a}'                                            | 20 levels
            'groups: {g: {tables: {t: {a: 1}, t: {b: 1}}}}'                 | line 1, column 34: t is given twice
            'groups: {g: {}}'                                               | groups.g: the group has no tables
            'groups: {g: {tables: [t]}}'                                    | groups.g.tables: expected a mapping
            'groups: {g: {tables: {t: }}}'                                  | groups.g.tables.t: the table has no key
            'groups: {g: {tables: {t: {a: hash}}}}'                         | groups.g.tables.t: key field a is "hash"
            'groups: {g: {tables: {t: {a: 1}, u: {a: hashed}}}}'            | groups.g.tables.u: {a: hashed} does not match
            '{groups: {g: {tables: {t: {a: 1}}}}, reference: [public.t]}'   | reference[1]: t is already named at groups.g.tables.t
            'groups: {g: {placement: modulo, tables: {t: {a: 1}}}}'         | groups.g.placement: there is no placement "modulo"
            'groups: {g: {placement: jump, tables: {t: {a: 1}}}}'           | jump needs a key that starts with a hashed field
            'groups: {g: {shards: 0, tables: {t: {a: 1}}}}'                 | groups.g.shards: "0" is not allowed
            'groups: {g: {virtualNodes: 9, tables: {t: {a: 1}}}}'           | groups.g.virtualNodes: this does not apply
            'groups: {g: {splitAt: [[1, 2]], tables: {t: {a: 1}}}}'         | groups.g.splitAt[1]: the boundary has 2 values
            'groups: {g: {splitAt: [1], shards: 2, tables: {t: {a: 1}}}}'   | groups.g.splitAt: this works only with
            'indexes: {i: {columns: [a]}}'                                  | indexes.i.table: a value is needed
            'indexes: {i: {table: t, columns: a, unique: yes, mode: async}}'| indexes.i.mode: an index that follows
            '{groups: {g: {tables: {t: {a: 1, b: 1}}}}, functions: {f: {group: g, argument: a}}}' | one argument for each field
            'functions: {f: {group: g}}'                                    | functions.f.group: there is no group "g"
            'cache: {t: {staleness: 0}}'                                    | cache.t.staleness: "0" is not allowed
            'cache: [t, public.t]'                                          | t is given twice
            'cache: {t: {redis: "localhost:6379"}}'                         | cache.t.redis: The Redis URL cannot be read
            'cache: {t: {redis: "redis://localhost?password=x"}}'           | cache.t.redis: The Redis URL cannot be read
            'cache: {t: {redis: "redis://:x@localhost"}}'                   | cache.t.redis: The Redis URL holds a password
            """)
    void anErrorNamesItsPlaceAndHasARemedy(String text, String message) {
        assertThatThrownBy(() -> DesignFile.parse(text))
                .hasMessageContaining(message)
                .isInstanceOfSatisfying(
                        ShardwrightException.class,
                        error -> assertThat(error.remedy().orElse("")).isNotEmpty());
    }
}

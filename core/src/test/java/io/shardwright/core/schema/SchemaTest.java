package io.shardwright.core.schema;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.LiveServer;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.text.Quoting;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;

class SchemaTest {
    @Property(seed = "1", tries = 100)
    void anyTextStaysTextInSql(
            @ForAll @StringLength(min = 1, max = 8) @Chars({'a', 'B', '\'', '"', '\\', '.', ' ', ';', 'é'}) String text)
            throws SQLException {
        assertThat(LiveServer.column("SELECT " + Quoting.identifier(text) + " FROM (SELECT " + Quoting.literal(text)
                        + ") t (" + Quoting.identifier(text) + ")"))
                .containsExactly(text);
        TableName name = new TableName(text, text);
        assertThat(List.of(name.sql(), name.toString())).map(TableName::parse).containsOnly(name);
    }

    @Example
    void namesFoldAsInSql() {
        assertThat(TableName.parse(" Shop . \"Order\" ")).isEqualTo(new TableName("shop", "Order"));
        assertThat(TableName.parseKeepingCase("Order")).isEqualTo(TableName.of("Order"));
        for (String bad : List.of("", "a.b.c", "a.", "\"a")) {
            assertThatThrownBy(() -> TableName.parse(bad)).isInstanceOf(ShardwrightException.class);
        }
    }

    @Example
    void temporaryTablesComeFirstUnlessThePathSaysOtherwise() {
        Table plain = Table.builder(TableName.of("t")).build();
        Table shop = Table.builder(new TableName("shop", "t")).build();
        Table temporary =
                Table.builder(new TableName(Schema.TEMPORARY, "t")).temporary().build();
        Schema schema = Schema.of(List.of(plain, shop, temporary));
        assertThat(schema.table(null, "t", List.of("public"))).contains(temporary);
        assertThat(schema.table(null, "t", List.of("missing", "shop", "public", "pg_temp")))
                .contains(shop);
        assertThat(schema.table("public", "t", List.of("shop"))).contains(plain);
        assertThat(schema.table(null, "u", List.of("public"))).isEmpty();
    }

    @Example
    void aPartitionIsWhereItsRootIs() {
        Table root =
                Table.builder(TableName.of("root")).kind(Table.Kind.PARTITIONED).build();
        Table middle = Table.builder(TableName.of("middle"))
                .kind(Table.Kind.PARTITIONED)
                .partitionOf(root.name())
                .build();
        Table leaf =
                Table.builder(TableName.of("leaf")).partitionOf(middle.name()).build();
        Schema schema = Schema.of(List.of(leaf, middle, root));
        Layout layout = Layout.of(List.of("node1"));
        assertThat(schema.descendants(root.name())).containsExactly(middle, leaf);
        assertThat(layout.distribution(schema, leaf)).isEqualTo(new Distribution.Unsharded());
        Layout copied = new Layout(layout.nodes(), Map.of(), Map.of(), Set.of(root.name()), List.of());
        assertThat(copied.distribution(schema, leaf)).isEqualTo(new Distribution.Reference());
    }
}

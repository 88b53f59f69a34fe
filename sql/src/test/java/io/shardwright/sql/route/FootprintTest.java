package io.shardwright.sql.route;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyValue;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.planner.Shop;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import org.junit.jupiter.api.Test;

class FootprintTest {
    private static Footprint of(String sql) throws Exception {
        return Footprint.of(Parser.parse(sql), Shop.context().schema(), List.of("public"));
    }

    @Test
    void seesThroughViewsAndCarriesConditionsOverJoins() throws Exception {
        Footprint footprint =
                of("UPDATE customers c SET name = '' FROM large_orders o WHERE o.customer_id = c.id AND c.id = $1");

        assertThat(footprint.accesses())
                .map(access -> access.kind() + " " + access.table() + " " + access.updatedColumns())
                .containsExactly("UPDATE customers [name]", "READ orders []");
        assertThat(footprint.joins()).containsExactly(new Footprint.Join(0, "id", 1, "customer_id"));
        ColumnCondition.Test key =
                (ColumnCondition.Test) footprint.accesses().get(1).condition(List.of("id", "customer_id"));
        assertThat(key.field()).isEqualTo(1);
        assertThat(key.operand().expression()).isInstanceOf(Expression.Parameter.class);
        assertThat(key.operand().values()).isEmpty();
    }

    @Test
    void anInsertHasTheKeysOfItsRowsAsTheyAreStored() throws Exception {
        Footprint.Access insert = of("INSERT INTO customers (name, id) VALUES ('a', 1), ('b', 2.5)")
                .accesses()
                .get(0);

        assertThat(((ColumnCondition.Or) insert.condition(List.of("id"))).terms())
                .flatMap(row -> ((ColumnCondition.Test) row).operand().values().orElseThrow())
                .containsExactly(KeyValue.of(1), KeyValue.of(3));
    }

    @Test
    void namesRoutinesAndUnknownRelations() throws Exception {
        Footprint footprint = of("SELECT order_count() FROM elsewhere.missing");

        assertThat(footprint.routines()).map(routine -> routine.name().name()).containsExactly("order_count");
        assertThat(footprint.unknownRelations()).containsExactly("elsewhere.missing");
    }
}

package io.shardwright.sql.route;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.planner.Shop;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScatterTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT * FROM orders WHERE merchant_id = $1                      | OTHER_COLUMN orders customer_id merchant_id
            SELECT * FROM large_orders WHERE id IN (1, 2)                    | OTHER_COLUMN orders customer_id id
            DELETE FROM orders WHERE quantity > 5                            | NO_KEY orders customer_id
            SELECT * FROM orders WHERE customer_id = 1 OR id = 2             | NO_KEY orders customer_id
            SELECT * FROM orders o JOIN merchants m ON m.id = o.merchant_id  | NO_KEY orders customer_id
            SELECT * FROM orders o JOIN customers c ON c.id = o.customer_id  | NO_KEY orders customer_id
            SELECT * FROM customers c JOIN events e ON e.customer_id = c.id  | JOIN events device customer_id
            SELECT * FROM customers WHERE id = ANY ($1)                      | SEVERAL_KEYS customers id
            INSERT INTO customers (id) VALUES (1), (200)                     | SEVERAL_KEYS customers id
            """)
    void namesTheCause(String sql, String expected) throws Exception {
        Scatter scatter = Scatter.of(Parser.parse(sql), Shop.context()).orElseThrow();

        assertThat(String.join(" ", scatter.cause().name(), scatter.table(), scatter.key(), scatter.column())
                        .strip())
                .isEqualTo(expected);
    }

    @Test
    void findsNoneWithoutAShardedTable() throws Exception {
        assertThat(Scatter.of(Parser.parse("UPDATE merchants SET name = ''"), Shop.context()))
                .isEmpty();
    }

    @Test
    void aStatementIsShownWithoutItsValuesAndComments() {
        String sql = "SELECT /* secret */ $$secret$$, x'1f' FROM t WHERE a = E'se\\'cret' AND b IN (1.5, $1) -- secret";

        assertThat(Shape.split(sql).get(0).withoutValues())
                .isEqualTo("SELECT ?, ? FROM t WHERE a = ? AND b IN (?, $1)");
    }
}

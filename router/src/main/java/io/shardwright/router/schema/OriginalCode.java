package io.shardwright.router.schema;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.shardwright.core.schema.StandIns;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Request;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.Row;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Shows definitions in the answer to a query of the catalogs as they were written, without {@link StandIns}. */
public record OriginalCode(Request request, Answer answer) implements Answer {
    private static final List<Integer> TEXT_TYPES = List.of(25, 114, 1043);

    @Override
    public boolean wantsColumns() {
        return answer.wantsColumns();
    }

    @Override
    public void columns(List<Field> columns) {
        answer.columns(columns);
    }

    @Override
    public void copyOut(MessageReader message) {
        answer.copyOut(message);
    }

    @Override
    public void row(Row row) {
        if (!new String(row.array(), row.offset(), row.length(), ISO_8859_1).contains(StandIns.SCHEMA + ".")) {
            answer.row(row);
            return;
        }
        List<byte @Nullable []> values = new ArrayList<>();
        for (byte[] value : row.values()) {
            values.add(
                    value != null && isText(values.size())
                            ? StandIns.original(new String(value, ISO_8859_1)).getBytes(ISO_8859_1)
                            : value);
        }
        answer.row(Row.of(values));
    }

    private boolean isText(int column) {
        List<Field> columns = request.columns();
        return !request.formats().isBinary(column)
                || (columns != null && TEXT_TYPES.contains(columns.get(column).type()));
    }
}

package io.shardwright.cluster.owner;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.google.common.base.Splitter;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.TableName;
import java.io.ByteArrayOutputStream;
import java.util.List;

/**
 * Stands in for {@code COPY FROM STDIN}, which cannot run {@link AsOwner as a table's owner}. It takes the text that {@code
 * COPY TO} writes, and inserts the rows in batches within the session's transaction.
 *
 * <p>A batch travels as JSON whose values are all strings, which PostgreSQL reads with the columns' input functions, just
 * as COPY does. A cast from text could be a user's own, or cut a value short.
 */
public final class OwnersLoad {
    private static final int BATCH_CHARACTERS = 512 << 10;

    /** JSON would keep a string for a JSON column as a string, so those are read as text and cast. */
    private static final String FIELDS = """
            SELECT attgenerated <> '',
                format('f%s %s', place, CASE WHEN is_json THEN 'text' ELSE format_type(atttypid, atttypmod) END),
                format('f%s%s%s AS %I', place, CASE WHEN is_json THEN '::' || format_type(atttypid, -1) END,
                       ' COLLATE ' || nullif(attcollation, 0)::regcollation::text, attname),
                quote_ident(attname)
            FROM unnest(?::text[]) WITH ORDINALITY wanted (name, place)
            JOIN pg_attribute ON attrelid = ?::regclass AND attname = name
            JOIN pg_type t ON t.oid = atttypid,
            LATERAL (SELECT typoutput IN ('json_out'::regproc, 'jsonb_out'::regproc)) output (is_json)
            ORDER BY place""";

    private record Field(boolean generated, String definition, String value, String name) {}

    private final NodeSession node;
    private final String insert;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final StringBuilder batch = new StringBuilder();
    private long stored;

    /**
     * @param columns those of each line. Generated ones are not stored, but the load fails if one would get another value
     * @param condition picks the rows to store
     */
    public OwnersLoad(NodeSession node, TableName table, List<String> columns, String condition) {
        this.node = node;
        List<Field> fields = node.query(
                FIELDS,
                row -> new Field(row.getBoolean(1), row.getString(2), row.getString(3), row.getString(4)),
                columns.toArray(String[]::new),
                table.sql());
        String written = fields.stream()
                .filter(field -> !field.generated())
                .map(Field::name)
                .collect(joining(", "));
        String keepsValues = fields.stream().anyMatch(Field::generated)
                ? node.text("SELECT shardwright.keeps_values_sql(?::regclass)", table.sql())
                : "true";
        String given = fields.isEmpty()
                ? "SELECT FROM json_array_elements($1[1]::json)"
                : "SELECT %s FROM json_to_recordset($1[1]::json) AS (%s)"
                        .formatted(
                                fields.stream().map(Field::value).collect(joining(", ")),
                                fields.stream().map(Field::definition).collect(joining(", ")));
        this.insert = AsOwner.over(table.sql(), table.sql())
                .withOwnCode()
                .insert("%s OVERRIDING SYSTEM VALUE SELECT %s FROM (%s OFFSET 0) given WHERE (%s) AND %s"
                        .formatted(
                                written.isEmpty() ? "" : "(" + written + ")", written, given, condition, keepsValues));
    }

    public void write(byte[] bytes, int offset, int length) {
        int start = offset;
        for (int at = offset; at < offset + length; at++) {
            if (bytes[at] == '\n') {
                line.write(bytes, start, at - start);
                add(line.toString(UTF_8));
                line.reset();
                start = at + 1;
            }
        }
        line.write(bytes, start, offset + length - start);
    }

    /** Stores the rest, and says how many rows were stored in all. */
    public long finish() {
        if (!batch.isEmpty()) {
            stored += node.number(insert, batch.append(']').toString());
            batch.setLength(0);
        }
        return stored;
    }

    private void add(String row) {
        batch.append(batch.isEmpty() ? '[' : ',');
        int place = 0;
        for (String field : Splitter.on('\t').split(row)) {
            batch.append(place == 0 ? "{\"f" : ",\"f").append(++place).append("\":");
            if (field.equals("\\N")) {
                batch.append("null");
            } else {
                JsonStringEncoder.getInstance().quoteAsString(unescape(field), batch.append('"'));
                batch.append('"');
            }
        }
        if (batch.append('}').length() >= BATCH_CHARACTERS) {
            finish();
        }
    }

    /** COPY TO writes no octal or hexadecimal escape. */
    private static CharSequence unescape(String field) {
        StringBuilder value = new StringBuilder(field.length());
        int at = 0;
        while (at < field.length()) {
            char next = field.charAt(at++);
            if (next == '\\' && at < field.length()) {
                next = field.charAt(at++);
                int control = "btnvfr".indexOf(next);
                next = control < 0 ? next : (char) ('\b' + control);
            }
            value.append(next);
        }
        return value;
    }
}

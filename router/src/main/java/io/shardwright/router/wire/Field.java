package io.shardwright.router.wire;

import java.util.ArrayList;
import java.util.List;

/**
 * One column of a result, as a RowDescription gives it.
 *
 * @param table the OID of the table that the column comes from, or 0
 * @param column its number in that table, or 0
 */
public record Field(String name, int table, int column, int type, int size, int modifier, boolean binary) {
    private static final int TEXT = 25;
    private static final int JSON = 114;

    public static Field text(String name) {
        return new Field(name, 0, 0, TEXT, -1, -1, false);
    }

    public static Field json(String name) {
        return new Field(name, 0, 0, JSON, -1, -1, false);
    }

    public static List<Field> read(MessageReader reader) {
        int count = reader.int16();
        List<Field> fields = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            fields.add(new Field(
                    reader.string(),
                    reader.int32(),
                    (short) reader.int16(),
                    reader.int32(),
                    (short) reader.int16(),
                    reader.int32(),
                    reader.int16() == 1));
        }
        return fields;
    }

    public static void write(List<Field> fields, MessageWriter writer) {
        writer.begin(Backend.ROW_DESCRIPTION).int16(fields.size());
        for (Field field : fields) {
            writer.string(field.name)
                    .int32(field.table)
                    .int16(field.column)
                    .int32(field.type)
                    .int16(field.size)
                    .int32(field.modifier)
                    .int16(field.binary ? 1 : 0);
        }
        writer.end();
    }

    Field inFormat(boolean asBinary) {
        return new Field(name, table, column, type, size, modifier, asBinary);
    }
}

package io.shardwright.advisor.source;

import com.google.common.math.DoubleMath;
import io.shardwright.advisor.mongo.MongoValue;
import io.shardwright.advisor.source.DocumentField.Kind;
import io.shardwright.core.schema.TableName;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.bson.BsonBinaryReader;
import org.bson.BsonDocument;
import org.bson.BsonReader;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.bson.codecs.BsonValueCodec;
import org.bson.codecs.DecoderContext;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;
import org.jspecify.annotations.Nullable;

/**
 * Flattens documents into a DuckDB table in one pass. A column is added whenever a path shows a new kind of value, so a
 * field that appears late or changes its type is read exactly.
 */
final class DocumentTable {
    static final int MOST_FIELDS = 500;

    /** A nested document with more names than this is a map, whose keys are data. */
    static final int MOST_NESTED_NAMES = 64;

    /** Only so many documents are searched for the names inside arrays, which serve to explain a refusal. */
    private static final int ROWS_TO_SEARCH_ARRAYS = 1_000;

    private static final int LONGEST_TEXT = 512;

    private static final int ROWS_BETWEEN_REPORTS = 1_000_000;
    private static final BsonValueCodec CODEC = new BsonValueCodec();
    private static final DecoderContext DECODING = DecoderContext.builder().build();
    private static final JsonWriterSettings EXACT =
            JsonWriterSettings.builder().outputMode(JsonMode.EXTENDED).build();

    private final Loading loading;
    private final TableName name;
    private final RowWriter writer;
    private final DocumentField root = new DocumentField("");
    private @Nullable Object[] row = new Object[0];

    private int fields;
    private boolean leftFieldsOut;
    private long rows;
    private long bytes;

    DocumentTable(Loading loading, TableName name) throws SQLException {
        this.loading = loading;
        this.name = name;
        this.writer = new RowWriter(loading.scratch(), List.of());
    }

    DocumentField root() {
        return root;
    }

    /** Null if there are too many fields to take this one. */
    @Nullable
    DocumentField child(DocumentField parent, String childName) {
        DocumentField child = parent.children.get(childName);
        if (child != null) {
            return child;
        }
        boolean top = parent.path.isEmpty();
        if (top
                ? parent.children.size() >= MOST_FIELDS
                : fields >= MOST_FIELDS || parent.children.size() >= MOST_NESTED_NAMES) {
            leftFieldsOut = true;
            return null;
        }
        fields++;
        child = new DocumentField(top ? childName : parent.path + "." + childName);
        parent.children.put(childName, child);
        return child;
    }

    boolean searchesArrays() {
        return rows < ROWS_TO_SEARCH_ARRAYS;
    }

    /** Gives a field of the current row its value: a Long, Double, String or byte array, as the kind's column takes. */
    void set(DocumentField field, Kind kind, Object value) throws SQLException {
        Integer column = field.columns.get(kind);
        if (column == null) {
            column = writer.addColumn(kind.columnType);
            field.columns.put(kind, column);
            row = Arrays.copyOf(row, row.length + 1);
        }
        row[column] = value;
    }

    void setText(DocumentField field, String text) throws SQLException {
        int end = text.length() <= LONGEST_TEXT ? text.length() : text.offsetByCodePoints(LONGEST_TEXT, -1);
        set(field, Kind.STRING, text.substring(0, end));
    }

    /** A double with no fraction is the integer that it equals, in MongoDB's order and hash as in JSON. */
    void setNumber(DocumentField field, double number) throws SQLException {
        if (DoubleMath.isMathematicalInteger(number) && Math.abs(number) < 0x1p63) {
            set(field, Kind.INTEGER, (long) number);
        } else {
            set(field, Kind.DOUBLE, number);
        }
    }

    void setDate(DocumentField field, long epochMillis) throws SQLException {
        long limit = Long.MAX_VALUE / 2000;
        set(field, Kind.DATE, (Math.max(-limit, Math.min(limit, epochMillis)) - Values.EPOCH_MILLIS) * 1000);
    }

    /** Sets a value of none of the commonest types. A Decimal128 is kept as the nearest double. */
    void setOther(DocumentField field, BsonValue value) throws SQLException {
        if (value.isDecimal128()) {
            setNumber(field, value.asDecimal128().getValue().doubleValue());
        } else if (Values.isUuid(value)) {
            set(field, Kind.UUID, value.asBinary().asUuid().toString());
        } else if (!value.isBinary() || value.asBinary().getData().length <= LONGEST_TEXT) {
            set(
                    field,
                    Kind.RARE,
                    new BsonDocument(Integer.toString(MongoValue.canonicalType(value)), value).toJson(EXACT));
        }
    }

    /** Adds the document that the buffer holds. */
    void addBson(ByteBuffer document) throws SQLException {
        bytes += document.remaining();
        try (BsonReader reader = new BsonBinaryReader(document)) {
            readDocument(reader, root);
        }
        endRow();
    }

    private void readDocument(BsonReader reader, DocumentField parent) throws SQLException {
        reader.readStartDocument();
        while (reader.readBsonType() != BsonType.END_OF_DOCUMENT) {
            DocumentField field = child(parent, reader.readName());
            if (field == null) {
                reader.skipValue();
                continue;
            }
            switch (reader.getCurrentBsonType()) {
                case INT32 -> set(field, Kind.INTEGER, (long) reader.readInt32());
                case INT64 -> set(field, Kind.INTEGER, reader.readInt64());
                case DOUBLE -> setNumber(field, reader.readDouble());
                case STRING -> setText(field, reader.readString());
                case OBJECT_ID ->
                    set(field, Kind.OBJECT_ID, reader.readObjectId().toByteArray());
                case BOOLEAN -> set(field, Kind.BOOLEAN, reader.readBoolean() ? 1L : 0L);
                case DATE_TIME -> setDate(field, reader.readDateTime());
                case DOCUMENT -> readDocument(reader, field);
                case ARRAY -> readArray(reader, field);
                case NULL, UNDEFINED -> reader.skipValue();
                default -> setOther(field, CODEC.decode(reader, DECODING));
            }
        }
        reader.readEndDocument();
    }

    private void readArray(BsonReader reader, DocumentField field) throws SQLException {
        field.array = true;
        if (!searchesArrays()) {
            reader.skipValue();
            return;
        }
        reader.readStartArray();
        while (reader.readBsonType() != BsonType.END_OF_DOCUMENT) {
            if (reader.getCurrentBsonType() == BsonType.DOCUMENT) {
                readDocument(reader, field);
            } else {
                reader.skipValue();
            }
        }
        reader.readEndArray();
    }

    void endRow() throws SQLException {
        writer.add(row);
        row = new Object[row.length];
        if (++rows % ROWS_BETWEEN_REPORTS == 0) {
            loading.progress(String.format(Locale.ROOT, "read %,d documents of %s", rows, name.name()));
        }
    }

    void addBytes(long count) {
        bytes += count;
    }

    long rows() {
        return rows;
    }

    /** Must be called before rows are added to another table. */
    void pause() throws SQLException {
        writer.flush();
    }

    /** @param sampleFraction the share of the source's documents that were added */
    RawTable finish(RawTable.Arrival arrival, List<DataTable.Index> indexes, double sampleFraction)
            throws SQLException {
        if (leftFieldsOut) {
            loading.note("Some fields of %s were left out: the first %d are read, and %d of each nested document."
                    .formatted(name.name(), MOST_FIELDS, MOST_NESTED_NAMES));
        }
        return new RawTable(
                name, writer.flush(), root.descendants(false), Math.round(bytes / sampleFraction), arrival, indexes);
    }
}

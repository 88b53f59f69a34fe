package io.shardwright.advisor.source;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Preconditions;
import com.google.common.io.CountingInputStream;
import io.shardwright.advisor.file.InputFile;
import io.shardwright.advisor.source.DocumentField.Kind;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.HexFormat;
import java.util.Set;
import org.bson.BSONException;
import org.bson.BsonDocument;
import org.bson.json.JsonParseException;
import org.jspecify.annotations.Nullable;

/** Streams JSON lines, or one array of objects, into a table. Extended JSON may be relaxed or canonical. */
final class JsonDocuments {
    private static final int DEEPEST_NESTING = 200;
    private static final Set<String> OTHER_WRAPPERS = Set.of(
            "$binary",
            "$uuid",
            "$timestamp",
            "$regularExpression",
            "$minKey",
            "$maxKey",
            "$symbol",
            "$code",
            "$dbPointer");
    /** Not the shared mapper, which has no limit on a string: this one reads users' files. */
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS, JsonReadFeature.ALLOW_TRAILING_COMMA)
            .build();

    static {
        JSON.getFactory()
                .setStreamReadConstraints(StreamReadConstraints.builder()
                        .maxNestingDepth(DEEPEST_NESTING)
                        .build());
    }

    private final JsonParser parser;
    private final DocumentTable table;
    private boolean extended;

    private JsonDocuments(JsonParser parser, DocumentTable table) {
        this.parser = parser;
        this.table = table;
    }

    /** @return whether the file has any of MongoDB's types */
    static boolean read(InputFile file, DocumentTable table) throws IOException, SQLException {
        try (CountingInputStream bytes = new CountingInputStream(file.open());
                JsonParser parser = JSON.createParser(bytes)) {
            JsonDocuments documents = new JsonDocuments(parser, table);
            try {
                documents.readAll();
            } catch (JsonProcessingException malformed) {
                throw malformed(
                        file,
                        parser,
                        malformed.getOriginalMessage().replaceFirst("(?s)\\s*(\\(for |\\(start marker|\\n).*", ""));
            } catch (IllegalArgumentException | DateTimeException | JsonParseException | BSONException malformed) {
                throw malformed(file, parser, String.valueOf(malformed.getMessage()));
            }
            table.addBytes(bytes.getCount());
            return documents.extended;
        }
    }

    private static ShardwrightException malformed(InputFile file, JsonParser parser, String cause) {
        return ShardwrightException.badInput(
                file + ", line " + parser.currentLocation().getLineNr() + ": " + cause,
                "The file must hold JSON objects, one after another or in one array, as mongoexport writes them.");
    }

    private void readAll() throws IOException, SQLException {
        for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
            if (token == JsonToken.START_OBJECT) {
                readFields(table.root(), parser.nextFieldName());
                table.endRow();
            } else if (!token.isStructEnd()
                    && !(token.isStructStart() && parser.getParsingContext().getNestingDepth() == 1)) {
                throw new IllegalArgumentException("found " + parser.getText() + " where an object should start");
            }
        }
    }

    private void readFields(DocumentField parent, @Nullable String firstName) throws IOException, SQLException {
        for (String name = firstName; name != null; name = parser.nextFieldName()) {
            DocumentField field = table.child(parent, name);
            JsonToken token = parser.nextToken();
            if (field == null) {
                parser.skipChildren();
                continue;
            }
            switch (token) {
                case VALUE_STRING -> table.setText(field, parser.getText());
                case VALUE_NUMBER_INT -> {
                    if (parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER) {
                        table.setNumber(field, parser.getDoubleValue());
                    } else {
                        table.set(field, Kind.INTEGER, parser.getLongValue());
                    }
                }
                case VALUE_NUMBER_FLOAT -> table.setNumber(field, parser.getDoubleValue());
                case VALUE_TRUE, VALUE_FALSE -> table.set(field, Kind.BOOLEAN, token == JsonToken.VALUE_TRUE ? 1L : 0L);
                case START_OBJECT -> readObject(field);
                case START_ARRAY -> readArray(field);
                default -> {}
            }
        }
    }

    private void readArray(DocumentField field) throws IOException, SQLException {
        field.array = true;
        if (!table.searchesArrays()) {
            parser.skipChildren();
            return;
        }
        while (parser.nextToken() != JsonToken.END_ARRAY) {
            if (parser.currentToken() == JsonToken.START_OBJECT) {
                readObject(field);
            } else {
                parser.skipChildren();
            }
        }
    }

    private void readObject(DocumentField field) throws IOException, SQLException {
        String name = parser.nextFieldName();
        if (name != null && name.startsWith("$") && readWrapped(field, name)) {
            extended = true;
            if (!OTHER_WRAPPERS.contains(name)) {
                endWrapper(name);
            }
        } else {
            readFields(field, name);
        }
    }

    private void endWrapper(String name) throws IOException {
        if (parser.nextToken() != JsonToken.END_OBJECT) {
            throw new IllegalArgumentException(name + " must be alone in its object");
        }
    }

    private boolean readWrapped(DocumentField field, String wrapper) throws IOException, SQLException {
        switch (wrapper) {
            case "$oid" -> table.set(field, Kind.OBJECT_ID, objectId(nextScalar()));
            case "$numberInt", "$numberLong" -> table.set(field, Kind.INTEGER, Long.parseLong(nextScalar()));
            case "$numberDouble", "$numberDecimal" -> table.setNumber(field, Double.parseDouble(nextScalar()));
            case "$date" -> table.setDate(field, readDate());
            case "$undefined" -> parser.nextToken();
            default -> {
                if (!OTHER_WRAPPERS.contains(wrapper)) {
                    return false;
                }
                ObjectNode value = parser.readValueAsTree();
                table.setOther(
                        field,
                        BsonDocument.parse("{\"v\":" + value + "}")
                                .values()
                                .iterator()
                                .next());
            }
        }
        return true;
    }

    private static byte[] objectId(String hex) {
        Preconditions.checkArgument(hex.length() == 24, "an $oid must have 24 hexadecimal digits");
        return HexFormat.of().parseHex(hex);
    }

    private String nextScalar() throws IOException {
        parser.nextToken();
        return parser.getText();
    }

    private long readDate() throws IOException {
        JsonToken token = parser.nextToken();
        if (token == JsonToken.START_OBJECT) {
            parser.nextToken();
            long millis = Long.parseLong(nextScalar());
            endWrapper("$numberLong");
            return millis;
        }
        return token.isNumeric() ? parser.getLongValue() : epochMillis(parser.getText());
    }

    /** Reads mongoexport's own spelling by position, which is several times faster than a formatter. */
    private static long epochMillis(String text) {
        int length = text.length();
        if (length < 20 || length > 24 || text.charAt(10) != 'T' || text.charAt(length - 1) != 'Z') {
            return OffsetDateTime.parse(text.replaceFirst("(:\\d\\d(?:\\.\\d+)?[+-]\\d\\d)(\\d\\d)$", "$1:$2"))
                    .toInstant()
                    .toEpochMilli();
        }
        long day = LocalDate.of(digits(text, 0, 4), digits(text, 5, 7), digits(text, 8, 10))
                .toEpochDay();
        long seconds = digits(text, 11, 13) * 3600L + digits(text, 14, 16) * 60L + digits(text, 17, 19);
        int millis = length == 20 ? 0 : digits(text, 20, length - 1) * (length == 22 ? 100 : length == 23 ? 10 : 1);
        return day * Values.MILLIS_PER_DAY + seconds * 1000 + millis;
    }

    private static int digits(String text, int start, int end) {
        return Integer.parseInt(text, start, end, 10);
    }
}

package io.shardwright.advisor.source;

import com.google.common.io.CharStreams;
import io.shardwright.advisor.file.InputFile;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.bson.BSONException;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.RawBsonDocument;
import org.bson.json.JsonParseException;
import org.jspecify.annotations.Nullable;

/**
 * Reads what mongodump writes. A {@code .bson} file is a collection's documents, one after another. An archive is a
 * magic number and then blocks, each a header document, more documents and a terminator: the first block describes the
 * collections, and each later one holds documents of the collection that its header names.
 */
final class MongoDump {
    static final byte[] ARCHIVE_MAGIC = {0x6d, (byte) 0xe2, (byte) 0x99, (byte) 0x81};

    private static final RawTable.Arrival ORDER = new RawTable.Arrival(null, "the order of the dump");
    private static final Set<String> SERVERS_DATABASES = Set.of("admin", "config", "local");
    private static final int TERMINATOR = -1;
    private static final int LARGEST_DOCUMENT = 17 << 20;

    private final InputFile file;
    private final DataInputStream bytes;
    private byte[] buffer = new byte[1 << 16];

    private MongoDump(InputFile file, DataInputStream bytes) {
        this.file = file;
        this.bytes = bytes;
    }

    static boolean isUsers(TableName collection) {
        return !SERVERS_DATABASES.contains(collection.schema())
                && !collection.name().startsWith("system.");
    }

    /** Takes the database's name from the folder, and the indexes from the metadata file, if that is beside it. */
    static void readCollection(InputFile file, Loading loading) throws IOException, SQLException {
        String stem = file.name().replaceFirst("(?i)\\.bson$", "");
        Path described = file.path()
                .toAbsolutePath()
                .normalize()
                .resolveSibling(stem + ".metadata.json" + (file.gzipped() ? ".gz" : ""));
        BsonDocument metadata = new BsonDocument();
        TableName name = TableName.of(stem);
        if (Files.exists(described)) {
            try (Reader text = InputFile.of(described).text()) {
                metadata = metadata(CharStreams.toString(text), described);
            }
            name = new TableName(
                    described.getName(Math.max(0, described.getNameCount() - 2)).toString(),
                    metadata.getString("collectionName", new BsonString(stem)).getValue());
        }
        if (!isUsers(name) || name.equals(TableName.of("oplog"))) {
            return;
        }
        DocumentTable table = new DocumentTable(loading, name);
        try (DataInputStream bytes = new DataInputStream(file.open())) {
            MongoDump dump = new MongoDump(file, bytes);
            for (ByteBuffer document = dump.next(); document != null; document = dump.next()) {
                table.addBson(document);
            }
        } catch (BSONException damaged) {
            throw damaged(file);
        }
        loading.add(table.finish(ORDER, indexes(metadata), 1));
    }

    static void readArchive(InputFile file, Loading loading) throws IOException, SQLException {
        Map<TableName, BsonDocument> metadata = new HashMap<>();
        Map<TableName, DocumentTable> tables = new LinkedHashMap<>();
        try (DataInputStream bytes = new DataInputStream(file.open())) {
            bytes.skipNBytes(ARCHIVE_MAGIC.length);
            MongoDump dump = new MongoDump(file, bytes);
            dump.nextHeader();
            for (BsonDocument entry = dump.nextHeader(); entry != null; entry = dump.nextHeader()) {
                String json = entry.getString("metadata").getValue();
                BsonDocument described = json.isEmpty() ? new BsonDocument() : metadata(json, file.path());
                TableName name = collection(entry);
                String type = described
                        .getString("type", new BsonString("collection"))
                        .getValue();
                if (isUsers(name) && !name.schema().isEmpty() && type.equals("collection")) {
                    metadata.put(name, described);
                    tables.put(name, new DocumentTable(loading, name));
                }
            }
            int unfinished = tables.size();
            for (BsonDocument header = dump.nextHeader(); header != null; header = dump.nextHeader()) {
                DocumentTable table = tables.get(collection(header));
                boolean last = header.getBoolean("EOF").getValue();
                for (ByteBuffer document = dump.next(); document != null; document = dump.next()) {
                    if (table != null) {
                        table.addBson(document);
                    }
                }
                if (table != null) {
                    table.pause();
                    unfinished -= last ? 1 : 0;
                }
            }
            if (unfinished > 0) {
                throw new EOFException();
            }
        } catch (BSONException damaged) {
            throw damaged(file);
        }
        for (Map.Entry<TableName, DocumentTable> table : tables.entrySet()) {
            loading.add(table.getValue()
                    .finish(ORDER, indexes(metadata.getOrDefault(table.getKey(), new BsonDocument())), 1));
        }
    }

    private static TableName collection(BsonDocument header) {
        return new TableName(
                header.getString("db").getValue(),
                header.getString("collection").getValue());
    }

    private static BsonDocument metadata(String json, Path source) {
        try {
            return BsonDocument.parse(json);
        } catch (JsonParseException | BSONException malformed) {
            throw ShardwrightException.badInput(
                    "the metadata in " + source + " is not JSON", "Dump the collection again.");
        }
    }

    private static List<DataTable.Index> indexes(BsonDocument metadata) {
        return MongoIndexes.of(metadata.getArray("indexes", new BsonArray()));
    }

    private static ShardwrightException damaged(InputFile file) {
        return ShardwrightException.badInput(file + " is not valid BSON", "Copy or dump it again.");
    }

    /** As {@link #next}, decoded. It too is valid only until the next is read. */
    private @Nullable BsonDocument nextHeader() throws IOException {
        ByteBuffer document = next();
        return document == null ? null : new RawBsonDocument(buffer, 0, document.remaining());
    }

    /** The next document, valid until the next call. Null at a terminator or at the end of the file. */
    private @Nullable ByteBuffer next() throws IOException {
        int read = bytes.readNBytes(buffer, 0, Integer.BYTES);
        if (read > 0 && read < Integer.BYTES) {
            throw new EOFException();
        }
        int length = ByteBuffer.wrap(buffer).order(ByteOrder.LITTLE_ENDIAN).getInt();
        if (read == 0 || length == TERMINATOR) {
            return null;
        }
        if (length <= Integer.BYTES || length > LARGEST_DOCUMENT) {
            throw damaged(file);
        }
        if (length > buffer.length) {
            buffer = Arrays.copyOf(buffer, length);
        }
        bytes.readFully(buffer, Integer.BYTES, length - Integer.BYTES);
        return ByteBuffer.wrap(buffer, 0, length);
    }
}

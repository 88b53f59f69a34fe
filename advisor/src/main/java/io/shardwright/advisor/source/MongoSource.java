package io.shardwright.advisor.source;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.MongoException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.MongoIterable;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Filters;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;

/** Reads a live MongoDB database, or the one collection that the URL names as {@code /DATABASE.COLLECTION}. */
final class MongoSource {

    /** Below this share, the server draws documents at random without scanning the collection. */
    private static final double LEAST_SCANNED_FRACTION = 0.05;

    private static final int SECONDS_TO_CONNECT = 10;
    private static final String SPELLING =
            "Write mongodb://USER:PASSWORD@HOST:PORT/DATABASE, or end it with /DATABASE.COLLECTION.";

    private final MongoDatabase database;
    private final Loading loading;
    private final boolean routed;

    private MongoSource(MongoDatabase database, Loading loading) {
        this.database = database;
        this.loading = loading;
        this.routed =
                "isdbgrid".equals(database.runCommand(new Document("hello", 1)).getString("msg"));
    }

    static Dataset load(String url, Loading loading) throws SQLException {
        ConnectionString address = parse(url);
        if (address.getDatabase() == null) {
            throw ShardwrightException.badInput("the MongoDB URL names no database", SPELLING);
        }
        String description = "mongodb://" + String.join(",", address.getHosts()) + "/" + address.getDatabase();
        MongoClientSettings settings = MongoClientSettings.builder()
                .applyToClusterSettings(cluster -> cluster.serverSelectionTimeout(SECONDS_TO_CONNECT, TimeUnit.SECONDS))
                .applyConnectionString(address)
                .applicationName(Sources.APPLICATION)
                .build();
        try (MongoClient client = MongoClients.create(settings)) {
            MongoSource source = new MongoSource(client.getDatabase(address.getDatabase()), loading);
            String collection = address.getCollection();
            source.loadCollections(collection == null ? Filters.empty() : Filters.eq("name", collection));
        } catch (MongoException failure) {
            throw new ShardwrightException(
                    SqlState.CONNECTION_FAILURE,
                    "cannot read " + description + ": "
                            + String.valueOf(failure.getMessage())
                                    .replaceFirst("(?s)\\. (Client view|The full response).*", ""),
                    "Check the address, and that the user has the role \"read\". Add ?authSource=admin if the user is defined there.",
                    failure);
        }
        return loading.finish(description, loading.target(Target.MONGODB), List.of());
    }

    /** The driver's own message can quote the password. */
    private static ConnectionString parse(String url) {
        try {
            return new ConnectionString(url);
        } catch (IllegalArgumentException | MongoException malformed) {
            throw ShardwrightException.badInput(
                    "cannot read the MongoDB URL", SPELLING + " Percent-encode the password.");
        }
    }

    private void loadCollections(Bson filter) throws SQLException {
        Map<String, Long> counts = new TreeMap<>();
        for (Document described : database.listCollections().filter(filter).into(new ArrayList<>())) {
            String name = described.getString("name");
            if (described.getString("type").equals("timeseries")) {
                loading.note("The time-series collection " + name
                        + " was left out: export it with mongoexport to judge it.");
            } else if (described.getString("type").equals("collection") && !name.startsWith("system.")) {
                counts.put(name, database.getCollection(name).estimatedDocumentCount());
            }
        }
        long budget = loading.rowBudget(
                counts.values().stream().filter(Loading::isLarge).count());
        for (Map.Entry<String, Long> collection : counts.entrySet()) {
            loading.add(load(collection.getKey(), collection.getValue(), budget));
        }
    }

    private RawTable load(String name, long count, long budget) throws SQLException {
        loading.progress(String.format(Locale.ROOT, "reading %,d documents of %s", Math.min(count, budget), name));
        MongoCollection<RawBsonDocument> collection = database.getCollection(name, RawBsonDocument.class);
        double fraction = count <= budget ? 1 : (double) budget / count;
        boolean scanned = fraction >= LEAST_SCANNED_FRACTION;
        BsonDocument filter =
                fraction == 1 ? new BsonDocument() : new BsonDocument("$sampleRate", new BsonDouble(fraction));
        Bson draw = Aggregates.sample((int) Math.min(budget, Integer.MAX_VALUE));
        MongoIterable<RawBsonDocument> documents = scanned
                ? collection.find(filter).hint(new BsonDocument("$natural", new BsonInt32(1)))
                : collection.aggregate(List.of(draw)).allowDiskUse(true);
        DocumentTable table = new DocumentTable(loading, new TableName(database.getName(), name));
        // A random draw can repeat a document, which would make a unique field seem to have duplicates.
        Set<BsonValue> drawn = new HashSet<>();
        try (MongoCursor<RawBsonDocument> cursor = documents.cursor()) {
            while (cursor.hasNext()) {
                RawBsonDocument document = cursor.next();
                if (scanned || drawn.add(document.getOrDefault("_id", document))) {
                    table.addBson(document.getByteBuffer().asNIO());
                }
            }
        }
        RawTable.Arrival arrival =
                (scanned && !routed) || !table.root().children.containsKey("_id")
                        ? new RawTable.Arrival(null, "the collection's natural order")
                        : new RawTable.Arrival("_id", "the order of _id");
        List<DataTable.Index> indexes =
                MongoIndexes.of(collection.listIndexes(BsonDocument.class).into(new ArrayList<>()));
        if (fraction == 1) {
            return table.finish(arrival, indexes, 1);
        }
        String method = String.format(Locale.ROOT, "%.3g%% of the documents, drawn at random", 100 * fraction);
        return table.finish(arrival, indexes, fraction).sampled(count, new DataTable.Sampling(method, true));
    }
}

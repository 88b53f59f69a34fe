package io.shardwright.advisor.source;

import java.util.ArrayList;
import java.util.List;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/** Reads MongoDB's descriptions of indexes. */
final class MongoIndexes {
    /** Each shard checks it for its own documents only, so it rules out no key. */
    static final DataTable.Index ID = new DataTable.Index("_id_", List.of("_id"), true, true);

    private MongoIndexes() {}

    static List<DataTable.Index> of(Iterable<? extends BsonValue> descriptions) {
        List<DataTable.Index> indexes = new ArrayList<>(List.of(ID));
        for (BsonValue value : descriptions) {
            BsonDocument description = value.asDocument();
            String name = description.getString("name").getValue();
            BsonValue unique = description.getOrDefault("unique", BsonBoolean.FALSE);
            if (!name.equals(ID.name())) {
                indexes.add(new DataTable.Index(
                        name,
                        List.copyOf(description.getDocument("key").keySet()),
                        unique.isNumber() ? unique.asNumber().intValue() != 0 : unique.equals(BsonBoolean.TRUE),
                        false));
            }
        }
        return indexes;
    }
}

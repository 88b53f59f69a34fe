package io.shardwright.advisor.workload;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.advisor.mongo.MongoValue;
import io.shardwright.advisor.mongo.Recorded;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.source.FieldType;
import io.shardwright.advisor.source.Target;
import io.shardwright.advisor.workload.mongo.MongoStatement;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.prune.Pruner;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Each recorded command must reach the shards that really ran it. */
class MongoRoutingTest {
    @TestFactory
    List<DynamicTest> routesAsMongosDid() {
        List<BsonDocument> cases = Recorded.documents("routing.jsonl.gz");
        assertThat(cases).hasSize(159);
        return cases.stream()
                .map(recorded -> DynamicTest.dynamicTest(
                        recorded.getString("id").getValue(),
                        () -> assertThat(route(recorded))
                                .as(recorded.getString("id").getValue())
                                .containsExactlyInAnyOrderElementsOf(recorded.getArray("executedOn").stream()
                                        .map(shard -> shard.asString().getValue())
                                        .toList())))
                .toList();
    }

    private static Set<String> route(BsonDocument recorded) {
        ShardKey key = new ShardKey(recorded.getDocument("key").entrySet().stream()
                .map(field ->
                        new ShardKey.Field(field.getKey(), field.getValue().isString()))
                .toList());
        List<Field> fields = key.names().stream()
                .map(name -> new Field(
                        name, "", FieldType.MIXED, Optional.empty(), Optional.empty(), false, true, Target.MONGODB))
                .toList();
        DataTable table =
                new DataTable(TableName.of("c"), "", fields, 0, 0, 0, "", Optional.empty(), List.of(), List.of());
        BsonDocument command = recorded.getDocument("command");
        String name = command.getFirstKey();
        MongoStatement statement = new MongoStatement(
                name,
                table,
                other -> Optional.empty(),
                command.getArray(name + "s", new BsonArray(List.of(command)))
                        .get(0)
                        .asDocument(),
                command.getDocument("let", new BsonDocument()),
                null);
        return Target.MONGODB.nodes(
                new Pruner(Target.MONGODB.tokenizer(key), map(key, recorded.getArray("chunks"))),
                onKey(statement.conditions().get(0), key.names()),
                statement.form().accesses().get(0).broadcasts());
    }

    private static ShardMap map(ShardKey key, BsonArray chunks) {
        List<Token> boundaries = new ArrayList<>();
        for (BsonValue chunk : chunks.subList(1, chunks.size())) {
            List<KeyValue> values = new ArrayList<>();
            for (ShardKey.Field field : key.fields()) {
                BsonValue value = chunk.asDocument().getDocument("min").get(field.name());
                if (MongoValue.canonicalType(value) >= 0) {
                    values.add(field.hashed() ? KeyValue.of(value.asNumber().longValue()) : new MongoValue(value));
                }
            }
            boundaries.add(Token.of(values));
        }
        return ShardMap.of(
                boundaries,
                index -> chunks.get(index).asDocument().getString("shard").getValue());
    }

    private static KeyCondition onKey(Condition condition, List<String> key) {
        if (condition instanceof Condition.And and) {
            return KeyCondition.and(
                    and.parts().stream().map(part -> onKey(part, key)).toList());
        }
        if (condition instanceof Condition.Or or) {
            return KeyCondition.or(
                    or.parts().stream().map(part -> onKey(part, key)).toList());
        }
        if (condition instanceof Condition.Equal equal) {
            return KeyCondition.equal(key.indexOf(equal.field()), ((Operand.Value) equal.value()).value());
        }
        Condition.Range range = (Condition.Range) condition;
        return new KeyCondition.Range(key.indexOf(range.field()), bound(range.low()), bound(range.high()));
    }

    private static Optional<KeyCondition.Bound> bound(Condition.Bound bound) {
        return Optional.ofNullable(bound)
                .map(end -> new KeyCondition.Bound(((Operand.Value) end.value()).value(), end.inclusive()));
    }
}

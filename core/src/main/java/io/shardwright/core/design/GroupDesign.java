package io.shardwright.core.design;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Sets;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One group of a design.
 *
 * @param tables each with its key; all keys have the same length and are hashed in the same places
 * @param splitAt boundaries for the range placement, each a token or a prefix of one, in PostgreSQL's text form, with an
 *     empty value for NULL
 * @param salt the columns whose hash may spread one key's rows over several shards
 * @param children the group's other tables, which have no key of their own
 */
public record GroupDesign(
        String name,
        Placement placement,
        Map<TableName, ShardKey> tables,
        List<List<Optional<String>>> splitAt,
        List<String> salt,
        Map<TableName, ParentDesign> children) {
    public GroupDesign {
        children = ImmutableMap.copyOf(children);
        tables = ImmutableMap.copyOf(tables);
        splitAt = splitAt.stream().map(List::copyOf).toList();
        salt = List.copyOf(salt);
        checkArgument(!tables.isEmpty(), "group %s has no tables", name);
    }

    /** A group without child tables. */
    public GroupDesign(
            String name,
            Placement placement,
            Map<TableName, ShardKey> tables,
            List<List<Optional<String>>> splitAt,
            List<String> salt) {
        this(name, placement, tables, splitAt, salt, Map.of());
    }

    /** The tables with a key, then the children. */
    public Set<TableName> members() {
        return Sets.union(tables.keySet(), children.keySet());
    }

    public Ancestry ancestry(TableName member) {
        return Ancestry.of(
                member, table -> Optional.ofNullable(children.get(table)).map(parent -> parent.linkFrom(table)));
    }

    /** A group with the default placement for its key. */
    public static GroupDesign of(String name, Map<TableName, ShardKey> tables) {
        boolean hashed = tables.values().stream().anyMatch(ShardKey::startsHashed);
        return new GroupDesign(name, Placement.defaultFor(hashed), tables, List.of(), List.of());
    }

    /** The first table's key, which stands for the shape of all. */
    public ShardKey key() {
        return tables.values().iterator().next();
    }

    /**
     * The tokens that {@code splitAt} names, once the key's types are known. A time with no offset is in UTC.
     *
     * @throws ShardwrightException if a value is not of its field's type
     */
    public List<Token> boundaries(List<KeyField> fields) {
        List<Token> tokens = new ArrayList<>();
        for (List<Optional<String>> boundary : splitAt) {
            List<KeyValue> values = new ArrayList<>();
            for (int field = 0; field < boundary.size(); field++) {
                values.add(value(boundary.get(field), field, fields.get(field)));
            }
            tokens.add(Token.of(values));
        }
        return tokens;
    }

    private KeyValue value(Optional<String> text, int position, KeyField field) {
        if (text.isEmpty() && !field.hashed()) {
            return KeyValue.NULL;
        }
        KeyType type = field.tokenType();
        String remedy = field.hashed()
                ? "The field is hashed, so give a hash: a whole number of 64 bits."
                : "Write it as PostgreSQL prints it; dates and times as 2024-03-15 or 2024-03-15 08:00+00.";
        return text.flatMap(value -> type.parse(value, ZoneOffset.UTC))
                .orElseThrow(() -> ShardwrightException.badInput(
                        "groups." + name + ".splitAt: cannot read \"" + text.orElse("null") + "\" as a value of "
                                + key().names().get(position) + " (" + type.catalogName() + ")",
                        remedy));
    }
}

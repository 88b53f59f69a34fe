package io.shardwright.core.layout;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Token;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.map.TokenSql;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.prune.Pruner;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The key and the map that some tables share, so that their rows with equal keys live together. Immutable.
 *
 * <p>A group may have salt: further hashed fields that end a row's token. They count only while some key is
 * <em>salted</em>, which means that boundaries may lie inside it. The group then behaves as if its key included the
 * salt, and a table without salt columns as if they were NULL.
 */
public final class Group {
    private final String name;
    private final List<KeyField> fields;
    private final List<KeyField> saltFields;
    private final List<KeyField> tokenFields;
    private final Placement placement;
    private final boolean placeholder;
    private final List<Directive> directives;
    private final Set<Token> saltedKeys;
    private final boolean salted;
    private final Pruner pruner;

    /** A group with no salt and no directives. */
    public Group(String name, List<KeyField> fields, Placement placement, ShardMap map) {
        this(name, fields, List.of(), placement, map, false, List.of());
    }

    /** See {@link #isPlaceholder}. */
    public static Group placeholder(String home) {
        return new Group(
                "(tables being copied)",
                List.of(new KeyField(KeyType.INT8, true)),
                List.of(),
                Placement.defaultFor(true),
                ShardMap.single(home),
                true,
                List.of());
    }

    private Group(
            String name,
            List<KeyField> fields,
            List<KeyField> saltFields,
            Placement placement,
            ShardMap map,
            boolean placeholder,
            List<Directive> directives) {
        this.name = name;
        this.fields = List.copyOf(fields);
        this.saltFields = List.copyOf(saltFields);
        this.tokenFields = Stream.concat(fields.stream(), saltFields.stream()).toList();
        this.placement = placement;
        this.placeholder = placeholder;
        this.directives = List.copyOf(directives);
        this.saltedKeys = directives.stream()
                .filter(this::salts)
                .map(directive -> directive.tokens().lower())
                .collect(Collectors.toUnmodifiableSet());
        this.salted = !saltFields.isEmpty()
                && (!saltedKeys.isEmpty() || map.boundaries().stream().anyMatch(this::cutsKey));
        this.pruner = new Pruner(
                Tokenizer.postgres((salted ? tokenFields : fields)
                        .stream().map(KeyField::hashed).toList()),
                map);
    }

    public String name() {
        return name;
    }

    /** The shard key, without the salt. */
    public List<KeyField> fields() {
        return fields;
    }

    /** The key as a design spells it, for a table that has it in these columns. */
    public ShardKey keyIn(List<String> columns) {
        return new ShardKey(IntStream.range(0, columns.size())
                .mapToObj(field ->
                        new ShardKey.Field(columns.get(field), fields.get(field).hashed()))
                .toList());
    }

    /** All are hashed. */
    public List<KeyField> saltFields() {
        return saltFields;
    }

    /** The key, then the salt. */
    public List<KeyField> tokenFields() {
        return tokenFields;
    }

    /** Whether some key is salted, so that rows with equal keys may lie apart. */
    public boolean salted() {
        return salted;
    }

    /** Whether a directive salts a key. */
    public boolean salts(Directive directive) {
        return directive.kind() == Directive.Kind.SPREAD
                && directive.tokens().lower().size() == fields.size();
    }

    /** Whether a boundary lies between rows of one key. */
    public boolean cutsKey(Token boundary) {
        return boundary.size() > fields.size() && !boundary.get(fields.size()).equals(KeyValue.MAX);
    }

    /** The nearest place, at or below a row's token, where a boundary may lie: only a salted key can be cut. */
    public Token cuttable(Token row) {
        Token key = row.prefix(fields.size());
        return saltedKeys.contains(key) ? row : key;
    }

    public List<Directive> directives() {
        return directives;
    }

    /** The directive about exactly this key, or these first fields of one. */
    public Optional<Directive> directive(Directive.Kind kind, List<KeyValue> key) {
        TokenRange tokens = tokensOf(key);
        return directives.stream()
                .filter(directive ->
                        directive.kind() == kind && directive.tokens().equals(tokens))
                .findFirst();
    }

    public Placement placement() {
        return placement;
    }

    public ShardMap map() {
        return pruner.map();
    }

    /** Whether it only stands for tables whose real place is not known yet, so that statements must be refused. */
    public boolean isPlaceholder() {
        return placeholder;
    }

    public Group withMap(ShardMap map) {
        return new Group(name, fields, saltFields, placement, map, placeholder, directives);
    }

    public Group withSalt(List<KeyField> salt) {
        return new Group(name, fields, salt, placement, map(), placeholder, directives);
    }

    public Group withDirectives(List<Directive> others) {
        return new Group(name, fields, saltFields, placement, map(), placeholder, others);
    }

    /** While the group is salted, a condition may name the salt's fields after the key's. */
    public Pruner pruner() {
        return pruner;
    }

    public Token token(List<KeyValue> key) {
        return pruner.tokenizer().token(key);
    }

    /** The tokens of the rows with this key, or these first fields of one. */
    public TokenRange tokensOf(List<KeyValue> key) {
        Token prefix = token(key);
        // Ending at the next whole number leaves no empty shard between neighbours.
        return key.size() == 1
                        && fields.get(0).tokenType() == KeyType.INT8
                        && prefix.get(0) instanceof KeyValue.Int number
                        && number.value() < Long.MAX_VALUE
                ? new TokenRange(prefix, Token.of(KeyValue.of(number.value() + 1)))
                : TokenRange.startingWith(prefix);
    }

    /**
     * The node that owns the rows with this whole key.
     *
     * @param key while the group is salted, its salt may follow
     * @throws ShardwrightException with 0A000 if the salt is left out and the key lies on several nodes
     */
    public String nodeFor(List<KeyValue> key) {
        Token token = token(key);
        String node = map().nodeFor(token);
        if (salted
                && key.size() < tokenFields.size()
                && !map().shardsOf(TokenRange.startingWith(token)).stream()
                        .allMatch(shard -> shard.node().equals(node))) {
            throw ShardwrightException.refusal(
                    "The key %s of group %s is salted, so no one node has all its rows."
                            .formatted(describeKey(key), name),
                    "Write the work as plain statements, or gather the key with: shardwright hot unsalt");
        }
        return node;
    }

    /** The node of the key that is all NULL, where child rows without a parent lie. */
    public String nodeForNull() {
        return nodeFor(Collections.nCopies((salted ? tokenFields : fields).size(), KeyValue.NULL));
    }

    /** The nodes that can hold a row which meets the condition; none if no row can. */
    public Set<String> nodes(KeyCondition condition) {
        return pruner.nodes(condition);
    }

    /** Writes predicates on the keys in these columns, for bounds that cut no key. */
    public TokenSql sql(List<String> keyColumns) {
        return TokenSql.ofColumns(fields, keyColumns);
    }

    /**
     * Writes predicates on whole tokens, for any bounds.
     *
     * @param saltColumns none for a table that lacks them
     */
    public TokenSql sql(List<String> keyColumns, List<String> saltColumns) {
        TokenSql key = sql(keyColumns);
        return saltColumns.size() == saltFields.size()
                ? TokenSql.ofColumns(
                        tokenFields,
                        Stream.concat(keyColumns.stream(), saltColumns.stream()).toList())
                : key.withNulls(saltFields);
    }

    /** Reads a key, or its first fields, as a user types it. A time with no offset is in UTC. */
    public List<KeyValue> parseKey(List<String> texts) {
        if (texts.isEmpty() || texts.size() > fields.size()) {
            throw ShardwrightException.badInput(
                    "A key of group %s cannot have %d values.".formatted(name, texts.size()),
                    "Give up to " + fields.size() + ", in the order of the key's fields.");
        }
        List<KeyValue> key = new ArrayList<>();
        for (String text : texts) {
            KeyType type = fields.get(key.size()).type();
            key.add(type.parse(text, ZoneOffset.UTC)
                    .orElseThrow(() -> ShardwrightException.badInput(
                            "Cannot read \"%s\" as a value of type %s.".formatted(text, type.catalogName()),
                            "Write it as PostgreSQL prints it; times as 2024-03-15 or 2024-03-15 08:00+00.")));
        }
        return key;
    }

    /** A key, or its first fields, as a user should see it: {@code 42} or {@code (acme, 2024-03-15)}. */
    public String describeKey(List<KeyValue> key) {
        String values = IntStream.range(0, key.size())
                .mapToObj(field -> describe(tokenFields.get(field).type(), key.get(field)))
                .collect(joining(", "));
        return key.size() == 1 ? values : "(" + values + ")";
    }

    /** A token or bound as a user should see it, such as {@code (dev-10, 2024-03-15 00:00:00+00)}. */
    public String describe(Token token) {
        if (token.equals(Token.MIN) || token.equals(Token.MAX)) {
            return token.size() == 0 ? "MIN" : "MAX";
        }
        return IntStream.range(0, token.size())
                .mapToObj(field -> describe(
                        field < fields.size() ? fields.get(field).tokenType() : KeyType.INT8, token.get(field)))
                .collect(joining(", ", "(", ")"));
    }

    private static String describe(KeyType type, KeyValue value) {
        return value instanceof KeyValue.Special special ? special.name() : type.format(value);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Group group
                && name.equals(group.name)
                && fields.equals(group.fields)
                && saltFields.equals(group.saltFields)
                && placement.equals(group.placement)
                && placeholder == group.placeholder
                && directives.equals(group.directives)
                && map().equals(group.map());
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, fields, placement, placeholder);
    }

    @Override
    public String toString() {
        return name + ": " + map();
    }
}

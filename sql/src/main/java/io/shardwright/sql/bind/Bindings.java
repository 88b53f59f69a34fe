package io.shardwright.sql.bind;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the names in one statement mean, and those in the views that it uses. */
public final class Bindings {
    /**
     * The columns that a star in a select list stands for.
     *
     * @param nameable whether there are no others, and each has a name that means it alone
     */
    public record Expansion(List<Visible> columns, boolean nameable) {}

    private final Schema schema;
    private final List<String> searchPath;
    final List<Block> blocks = new ArrayList<>();
    final IdentityHashMap<Node, Block> blocksByNode = new IdentityHashMap<>();
    final IdentityHashMap<Node, Reference> references = new IdentityHashMap<>();
    final IdentityHashMap<Node, Expansion> expansions = new IdentityHashMap<>();

    private Bindings(Schema schema, List<String> searchPath) {
        this.schema = schema;
        this.searchPath = searchPath;
    }

    /**
     * Binds a query, a write or a CALL. It need not be valid: a name that means nothing is left unbound.
     *
     * @param text what the statement was parsed from; it may be empty if no block is asked for its text
     */
    public static Bindings of(Statement statement, String text, Schema schema, List<String> searchPath) {
        Bindings bindings = new Bindings(schema, searchPath);
        new Binder(bindings, text, false).bind(statement, null, Scope.EMPTY);
        return bindings;
    }

    public Schema schema() {
        return schema;
    }

    List<String> searchPath() {
        return searchPath;
    }

    public Block root() {
        return blocks.get(0);
    }

    /** Every block, each before those inside it. */
    public List<Block> blocks() {
        return blocks;
    }

    public List<Source> sources() {
        return blocks.stream().flatMap(block -> block.sources().stream()).toList();
    }

    public Block block(Expression.Subquery subquery) {
        return Objects.requireNonNull(blocksByNode.get(subquery.query()));
    }

    public Optional<Reference> reference(Node node) {
        return Optional.ofNullable(references.get(node));
    }

    public Optional<Expansion> expansion(Node star) {
        return Optional.ofNullable(expansions.get(star));
    }

    /** The users' routines that a call may mean. Only the types of its arguments could choose among them. */
    public List<Routine> routines(Expression.Call call) {
        List<Routine> named =
                schema.routines(call.name().schema().orElse(null), call.name().simple(), searchPath);
        return named.stream()
                .filter(routine -> routine.kind() != Routine.Kind.FUNCTION
                        || routine.accepts(call.arguments().items().size()))
                .toList();
    }

    /** Those of all the calls in a block itself. */
    public Stream<Routine> routinesCalledIn(Block block) {
        return block.calls().stream()
                .flatMap(each -> each instanceof Expression.Call call ? routines(call).stream() : Stream.empty());
    }

    /** The field that an expression is, perhaps under casts that keep its key value. */
    public @Nullable Field field(Expression expression) {
        if (expression instanceof Expression.Cast cast) {
            Field field = field(cast.operand());
            Optional<KeyType> type =
                    keyType(cast.type()).filter(any -> !cast.type().array());
            return field != null
                            && type.isPresent()
                            && field.keyType().filter(type.get()::agreesWith).isPresent()
                    ? field
                    : null;
        }
        Reference reference = references.get(expression);
        return reference == null ? null : reference.field();
    }

    /** The key type that a cast gives, or gives an array of, unless it may also cut or round. */
    public static Optional<KeyType> keyType(TypeName type) {
        return type.constrained()
                ? Optional.empty()
                : KeyType.named(type.name().simple()).filter(key -> type.name().isBuiltIn(key.catalogName()));
    }

    /** The two rows' fields in pairs, or the two expressions as one pair. Empty if a star hides the positions. */
    public static List<List<Expression>> pairs(Expression left, Expression right) {
        if (!(left instanceof Expression.Row first && right instanceof Expression.Row second)) {
            return List.of(List.of(left, right));
        }
        return first.fields().size() == second.fields().size() && !hasStar(first) && !hasStar(second)
                ? IntStream.range(0, first.fields().size())
                        .mapToObj(index -> List.of(
                                first.fields().get(index), second.fields().get(index)))
                        .toList()
                : List.of();
    }

    public static boolean hasStar(Expression.Row row) {
        return row.fields().stream().anyMatch(Bindings::isStar);
    }

    /** Whether the expression is {@code *}, {@code t.*} or {@code (value).*}. */
    public static boolean isStar(Expression expression) {
        return expression instanceof Expression.Star
                || (expression instanceof Expression.Field part && part.name() == null);
    }

    /** The nodes of one type in an expression, without those inside its subqueries. */
    public static <T> Stream<T> outermost(Node expression, Class<T> type) {
        Stream.Builder<Node> nodes = Stream.builder();
        walk(expression, nodes);
        return nodes.build().filter(type::isInstance).map(type::cast);
    }

    private static void walk(Node node, Consumer<Node> visitor) {
        visitor.accept(node);
        if (!(node instanceof Expression.Subquery subquery)) {
            node.children().forEach(child -> walk(child, visitor));
        } else if (subquery.operand() != null) {
            walk(subquery.operand(), visitor);
        }
    }

    /** The references in an expression to what lies outside it. */
    public List<Reference> referencesIn(Node expression) {
        List<Reference> found = new ArrayList<>();
        walk(expression, node -> {
            if (node instanceof Expression.Subquery subquery) {
                found.addAll(block(subquery).outerReferences());
            } else {
                reference(node).ifPresent(found::add);
            }
        });
        return found;
    }

    /** The outermost subqueries of an expression. */
    public List<Block> subqueriesIn(Node expression) {
        return outermost(expression, Expression.Subquery.class).map(this::block).toList();
    }
}

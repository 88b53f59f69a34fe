package io.shardwright.sql.bind;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Source.Kind;
import io.shardwright.sql.syntax.Alias;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.FromItem.JoinType;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.SelectItem;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Binds the FROM of one block. */
final class FromBinder {
    /** Built-in functions that give one column, which is named as the function's alias is. */
    private static final Set<String> ONE_COLUMN =
            Set.of("generate_series", "generate_subscripts", "regexp_split_to_table", "string_to_table");

    /** An item with the names that it brings into scope. */
    record Item(Input input, Exposed exposed) {
        static Item of(Source source) {
            return new Item(source, Exposed.of(source));
        }
    }

    private final Binder binder;
    private final Bindings bindings;
    private final Block block;
    private final Scope outer;
    private final List<Exposed> exposed = new ArrayList<>();

    FromBinder(Binder binder, Block block, Scope outer) {
        this.binder = binder;
        this.bindings = binder.bindings();
        this.block = block;
        this.outer = outer;
    }

    void add(Item item) {
        block.from.add(item.input());
        exposed.add(item.exposed());
    }

    void addAll(List<FromItem> items) {
        items.forEach(item -> add(bind(item)));
    }

    /** Ends the FROM, and gives the scope of the clauses after it. */
    Scope finish() {
        block.from.forEach(input -> placeConditions(input, 0));
        return outer.with(exposed);
    }

    private static void placeConditions(Input input, int nullDepth) {
        if (!(input instanceof Joined join)) {
            ((Source) input).nullDepth = nullDepth;
            return;
        }
        join.nullDepth = nullDepth;
        placeConditions(join.left(), nullDepth + (join.keepsRight() ? 1 : 0));
        placeConditions(join.right(), nullDepth + (join.keepsLeft() ? 1 : 0));
        if (!join.keepsLeft() || !join.keepsRight()) {
            Input filtered = join.keepsLeft() ? join.right() : join.keepsRight() ? join.left() : join;
            join.conditions.forEach(condition -> condition.appliesTo(filtered.sources(), filtered.nullDepth()));
        }
    }

    Item bind(FromItem item) {
        if (item instanceof FromItem.Join join) {
            return join(join);
        } else if (item instanceof FromItem.TableRef table) {
            CommonTable common = table.name().parts().size() == 1
                    ? outer.commonTable(table.name().simple())
                    : null;
            return Item.of(common == null ? relation(table) : commonTable(table, common));
        } else if (item instanceof FromItem.DerivedTable derived) {
            Source source = source(Kind.SUBQUERY, item, "");
            source.body = binder.bind(derived.query(), block, derived.lateral() ? outer.with(exposed) : outer);
            addOutputs(source, source.body, List.of());
            return Item.of(source);
        }
        return Item.of(function((FromItem.FunctionTable) item));
    }

    Source relation(FromItem.TableRef item) {
        Name name = item.name();
        Optional<Table> found =
                bindings.schema().table(name.schema().orElse(null), name.simple(), bindings.searchPath());
        new ExpressionBinder(binder, block, outer).bindAll(item.sample().items());
        if (found.isEmpty()) {
            Source source = source(Markers.isMarker(name) ? Kind.STEP : Kind.UNLISTED, item, name.simple());
            source.open = true;
            aliases(item).forEach(alias -> source.addField(alias, null));
            return source;
        }
        Table table = found.get();
        Source source = source(table.kind() == Table.Kind.VIEW ? Kind.VIEW : Kind.TABLE, item, name.simple());
        source.table = table;
        for (Column column : table.columns()) {
            source.addField(renamed(aliases(item), source.fields.size(), column.name()), column);
        }
        if (source.kind() == Kind.VIEW) {
            source.body = binder.bindView(table, block);
        }
        return source;
    }

    private Source commonTable(FromItem.TableRef item, CommonTable common) {
        Source source = source(Kind.COMMON_TABLE, item, item.name().simple());
        source.commonTable = common;
        common.uses.add(source);
        Block body = common.body;
        if (body == null) {
            common.recursive = true;
            source.open = true;
            return source;
        }
        common.recursive |= body.encloses(block);
        // While a recursive table is being bound, its first branch says what columns it has.
        boolean unfinished = body.encloses(block) && !body.branches.isEmpty();
        addOutputs(
                source,
                unfinished ? body.branches.get(0) : body,
                common.definition().columns());
        common.definition().addedColumns().stream()
                .filter(added -> !source.open)
                .forEach(added -> source.addField(renamed(aliases(item), source.fields.size(), added), null));
        return source;
    }

    private static void addOutputs(Source source, Block body, List<String> declared) {
        List<String> aliases = aliases(source.item());
        source.open = body.open;
        int named = body.open ? Math.max(aliases.size(), declared.size()) : 0;
        for (int index = 0; index < Math.max(body.outputs.size(), named); index++) {
            Output output = index < body.outputs.size() ? body.outputs.get(index) : Output.of("", null, null);
            source.addField(renamed(aliases, index, renamed(declared, index, output.name())), output.column());
        }
    }

    private Source function(FromItem.FunctionTable item) {
        new ExpressionBinder(binder, block, outer.with(exposed)).bindAll(item.functions());
        Expression first = item.functions().get(0);
        String name = new SelectItem(first.span(), first, null).outputName().orElse("");
        Source source = source(Kind.FUNCTION, item, name);
        boolean oneColumn = item.functions().size() == 1
                && first instanceof Expression.Call call
                && ONE_COLUMN.contains(call.name().simple())
                && call.name().isBuiltIn(call.name().simple());
        List<String> aliases = aliases(item);
        if (oneColumn) {
            source.addField(renamed(aliases, 0, source.name()), null);
            if (item.withOrdinality()) {
                source.addField(renamed(aliases, 1, "ordinality"), null);
            }
        } else {
            source.open = true;
            (aliases.isEmpty() ? item.definedColumns() : aliases).forEach(each -> source.addField(each, null));
        }
        return source;
    }

    private Source source(Kind kind, FromItem item, String name) {
        Alias alias = item.alias();
        Source source = new Source(kind, block, item, alias == null ? name : alias.name());
        source.position = block.sources.size();
        block.sources.add(source);
        return source;
    }

    private Item join(FromItem.Join syntax) {
        Item left = bind(syntax.left());
        exposed.add(left.exposed());
        Item right = bind(syntax.right());
        exposed.remove(exposed.size() - 1);
        Joined join = new Joined(syntax.span(), syntax.type(), left.input(), right.input());
        ExpressionBinder expressions =
                new ExpressionBinder(binder, block, outer.with(List.of(left.exposed(), right.exposed())));
        join.conditions.addAll(expressions.conjuncts(syntax.on().items()));
        join.usesNames = syntax.natural() || syntax.using().isPresent() || syntax.alias() != null;

        List<Source> open = concatenate(left.exposed().open(), right.exposed().open());
        List<String> shared = sharedNames(syntax, left.exposed(), right.exposed());
        List<Visible> merged = new ArrayList<>();
        Source computed = new Source(Kind.COMPUTED, block, syntax, "");
        join.computed = computed;
        for (String name : shared) {
            Field first = Scope.find(left.exposed().columns(), name);
            Field second = Scope.find(right.exposed().columns(), name);
            join.conditions.add(using(syntax, first, second, expressions));
            Field kept = syntax.type() == JoinType.RIGHT ? second : first;
            boolean plain = syntax.type() != JoinType.FULL
                    && first != null
                    && second != null
                    && alike(first.column().orElse(null), second.column().orElse(null));
            merged.add(
                    plain && kept != null
                            ? visibleAs(syntax.type() == JoinType.RIGHT ? right : left, kept)
                            : new Visible("", name, computed.addField(name, null)));
        }
        Alias alias = syntax.alias();
        if ((syntax.natural() && !open.isEmpty()) || !aliases(syntax).isEmpty()) {
            join.sources().forEach(source -> source.positional = true);
        }
        if (alias != null || syntax.usingAlias() != null) {
            join.sources().forEach(source -> source.renamed = true);
        }
        List<Visible> columns = new ArrayList<>(merged);
        concatenate(left.exposed().columns(), right.exposed().columns()).stream()
                .filter(column -> !shared.contains(column.name()))
                .forEach(columns::add);
        if (alias != null) {
            return new Item(join, aliased(alias, columns, join.sources(), open));
        }
        List<Exposed.Range> ranges =
                concatenate(left.exposed().ranges(), right.exposed().ranges());
        if (syntax.usingAlias() != null) {
            ranges.add(new Exposed.Range(null, syntax.usingAlias(), merged, join.sources(), false));
        }
        return new Item(join, new Exposed(ranges, columns, open));
    }

    private static List<String> sharedNames(FromItem.Join syntax, Exposed left, Exposed right) {
        return syntax.natural()
                ? left.columns().stream()
                        .map(Visible::name)
                        .filter(name -> Scope.find(right.columns(), name) != null)
                        .toList()
                : syntax.using().items().stream().map(Name::simple).toList();
    }

    private Conjunct using(
            FromItem.Join syntax, @Nullable Field first, @Nullable Field second, ExpressionBinder expressions) {
        Conjunct conjunct = new Conjunct(block, null);
        for (Field field : new Field[] {first, second}) {
            if (field != null) {
                Reference reference = Reference.to(Reference.Kind.USING, syntax, field);
                expressions.record(reference);
                conjunct.references.add(reference);
            }
        }
        conjunct.equate(first, second);
        block.conjuncts.add(conjunct);
        return conjunct;
    }

    /** Whether two columns are known to have one type and collation, so that combining them takes no cast. */
    static boolean alike(@Nullable Column first, @Nullable Column second) {
        return first != null
                && second != null
                && first.type().equals(second.type())
                && first.collation().equals(second.collation());
    }

    private static Visible visibleAs(Item side, Field field) {
        return side.exposed().columns().stream()
                .filter(column -> column.field() == field)
                .findFirst()
                .orElseThrow();
    }

    private static Exposed aliased(Alias alias, List<Visible> columns, List<Source> sources, List<Source> open) {
        List<Visible> renamed = new ArrayList<>();
        if (open.isEmpty() || alias.columns().isEmpty()) {
            for (Visible column : columns) {
                renamed.add(new Visible(
                        alias.name(), renamed(alias.columns(), renamed.size(), column.name()), column.field()));
            }
        }
        return new Exposed(
                List.of(new Exposed.Range(null, alias.name(), renamed, sources, !open.isEmpty())),
                renamed,
                open.isEmpty() ? open : sources);
    }

    private static List<String> aliases(FromItem item) {
        Alias alias = item.alias();
        return alias == null ? List.of() : alias.columns();
    }

    private static String renamed(List<String> aliases, int index, String name) {
        return index < aliases.size() ? aliases.get(index) : name;
    }

    private static <T> List<T> concatenate(List<T> first, List<T> second) {
        return new ArrayList<>(Stream.concat(first.stream(), second.stream()).toList());
    }
}

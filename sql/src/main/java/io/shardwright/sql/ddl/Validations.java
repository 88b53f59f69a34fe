package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.effects.ForeignKeyReach;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the foreign keys across nodes that an ALTER TABLE has PostgreSQL check against the rows that are there. */
public final class Validations {
    /**
     * One such check. Partitions go by their own names.
     *
     * @param unlessValid the constraint's name, if nothing is checked when that is valid already
     * @param value that of a new column in every row; the child is then of no interest
     */
    public record Validation(
            TableName child,
            List<String> columns,
            TableName parent,
            List<String> parentColumns,
            Optional<String> unlessValid,
            Optional<String> value) {}

    private final DdlContext context;
    private final Cursor in;
    private final Table table;
    private final List<Validation> found = new ArrayList<>();

    /** The defaults of the statement's new columns, each with its value if it is a constant. */
    private final Map<String, Optional<String>> defaults = new HashMap<>();

    private Validations(DdlContext context, Cursor in, Table table) {
        this.context = context;
        this.in = in;
        this.table = table;
    }

    /** @param sql a statement that has been planned; none are found unless it alters a table, or is a DO block that does */
    public static List<Validation> of(String sql, DdlContext context) {
        Tokens tokens = Tokens.of(Parser.parse(sql) instanceof Statement.Do block ? block.body() : sql);
        List<Validation> found = new ArrayList<>();
        for (int start = 0; start < tokens.size(); start++) {
            if (tokens.is(start, "alter") && tokens.is(start + 1, "table") && !tokens.is(start + 2, "all")) {
                int last = start;
                while (last + 1 < tokens.size() && !tokens.is(last + 1, ";")) {
                    last++;
                }
                found.addAll(ofAlteration(tokens.text().substring(tokens.start(start), tokens.end(last)), context));
            }
        }
        return found.stream().distinct().toList();
    }

    private static List<Validation> ofAlteration(String sql, DdlContext context) {
        Cursor in = new Cursor(Tokens.of(sql));
        in.expect("alter", "table");
        in.accept("if", "exists");
        Table table = context.table(DdlPlanBuilder.relation(in)).orElse(null);
        if (table == null) {
            return List.of();
        }
        Validations validations = new Validations(context, in, table);
        do {
            validations.action();
        } while (in.skipTo(",") && in.accept(","));
        return validations.found;
    }

    private void action() {
        if (in.accept("add")) {
            add();
        } else if (in.accept("validate", "constraint")) {
            String name = in.identifier();
            table.foreignKeys().stream()
                    .filter(key -> key.name().equals(name))
                    .forEach(key -> note(table, key, Optional.of(name)));
        } else if (!in.at("alter", "constraint") && in.accept("alter")) {
            in.accept("column");
            String column = in.identifier();
            if (in.accept("type") || in.accept("set", "data", "type")) {
                retype(column, !in.skipTo("using", ",") || !in.accept("using") || isCastOf(column));
            }
        } else if (in.accept("attach", "partition")) {
            context.table(in.qualifiedName()).ifPresent(this::attach);
        } else if (in.accept("detach", "partition")) {
            refuseDetach();
        }
    }

    private void add() {
        if (in.accept("constraint")) {
            in.identifier();
        }
        List<String> columns;
        if (in.accept("foreign", "key")) {
            columns = in.parenthesized(in::identifier);
        } else if (in.atAny("check", "unique", "primary", "exclude")) {
            return;
        } else {
            in.accept("column");
            in.accept("if", "not", "exists");
            columns = List.of(in.identifier());
            readDefault(columns.get(0));
        }
        if (in.skipTo("references", ",") && in.accept("references")) {
            Name target = in.qualifiedName();
            List<String> named = in.at("(") ? in.parenthesized(in::identifier) : List.of();
            while (in.skipTo("not", ",") && !in.at(",") && !in.at("not", "valid")) {
                in.next();
            }
            if (!in.at("not", "valid")) {
                context.table(target).ifPresent(parent -> add(columns, parent, named));
            }
        }
    }

    private void readDefault(String column) {
        int start = in.index();
        while (in.skipTo("default", ",") && in.accept("default")) {
            if (!in.peek(-2).equals("set") && !in.at("null")) {
                boolean constant = in.kind() == TokenKind.STRING || in.kind() == TokenKind.INTEGER;
                defaults.put(column, constant ? Optional.of(in.tokens().value(in.index())) : Optional.empty());
            }
        }
        in.seek(start);
    }

    private void add(List<String> columns, Table parent, List<String> named) {
        List<String> referenced =
                named.isEmpty() ? parent.primaryKey().map(UniqueIndex::columns).orElse(named) : named;
        if (referenced.size() != columns.size() || !crossesNodes(table, columns, parent, referenced)) {
            return;
        } else if (columns.stream().allMatch(column -> table.column(column).isPresent())) {
            found.add(new Validation(
                    table.name(), columns, parent.name(), referenced, Optional.empty(), Optional.empty()));
        } else if (columns.stream().anyMatch(defaults::containsKey)) {
            Optional<String> value =
                    columns.size() == 1 ? defaults.getOrDefault(columns.get(0), Optional.empty()) : Optional.empty();
            if (value.isEmpty()) {
                throw refusal(
                        "The rows of %s that the new column's default points at may be on other nodes."
                                .formatted(parent.name()),
                        "Add the column, and then the foreign key in a statement of its own.");
            }
            found.add(new Validation(parent.name(), referenced, parent.name(), referenced, Optional.empty(), value));
        }
    }

    private boolean isCastOf(String column) {
        if (!in.atIdentifier() || !in.identifier().equals(column)) {
            return false;
        }
        if (in.accept("::")) {
            while (!in.atEnd() && (in.tokens().isName(in.index()) || in.atAny("(", "."))) {
                in.skip();
            }
        }
        return in.atEnd() || in.at(",");
    }

    private void retype(String column, boolean keepsValues) {
        TableName root = rootOf(table);
        for (Table child : context.schema().tables()) {
            for (ForeignKey key : child.foreignKeys()) {
                boolean concerned = (rootOf(child).equals(root) && key.columns().contains(column))
                        || (pointsAt(key, root) && key.targetColumns().contains(column));
                if (concerned && note(child, key, Optional.empty()) && !keepsValues) {
                    throw refusal(
                            "USING may change the values by which foreign key %s joins rows on different nodes."
                                    .formatted(key.name()),
                            "Drop the foreign key, change the columns, and add it again.");
                }
            }
        }
    }

    /** The partition's rows have not been held to the table's links. */
    private void attach(Table partition) {
        for (ForeignKeyReach.Reference reference : ForeignKeyReach.beyondNode(context.schema(), context.layout())) {
            ForeignKey key = reference.key();
            if (table.foreignKeys().contains(key)) {
                found.add(new Validation(
                        partition.name(),
                        key.columns(),
                        key.target(),
                        key.targetColumns(),
                        Optional.empty(),
                        Optional.empty()));
            }
        }
    }

    private void refuseDetach() {
        for (ForeignKeyReach.Reference reference : ForeignKeyReach.beyondNode(context.schema(), context.layout())) {
            if (reference.crossesNodes() && pointsAt(reference.key(), rootOf(table))) {
                throw refusal(
                        "Rows on other nodes may refer to the partition's by foreign key %s."
                                .formatted(reference.key().name()),
                        "Drop the foreign key, detach the partition, and add the key again.");
            }
        }
    }

    private boolean pointsAt(ForeignKey key, TableName root) {
        return context.schema().table(key.target()).map(this::rootOf).equals(Optional.of(root));
    }

    /** Says whether the key crosses nodes. */
    private boolean note(Table child, ForeignKey key, Optional<String> unlessValid) {
        return context.schema()
                        .table(key.target())
                        .filter(parent -> crossesNodes(child, key.columns(), parent, key.targetColumns()))
                        .isPresent()
                && found.add(new Validation(
                        child.name(), key.columns(), key.target(), key.targetColumns(), unlessValid, Optional.empty()));
    }

    private boolean crossesNodes(Table child, List<String> columns, Table parent, List<String> parentColumns) {
        return ForeignKeyReach.of(new Link(rootOf(child), columns, rootOf(parent), parentColumns), context.layout())
                == ForeignKeyReach.CLUSTER;
    }

    private TableName rootOf(Table part) {
        return context.schema().root(part).name();
    }
}

package io.shardwright.core.design;

import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import java.util.List;
import java.util.Optional;

/**
 * What a design says of a child table: that each row lies with the row of another table that it refers to.
 *
 * @param by the child's columns; none if its one foreign key to the parent is to tell
 * @param references the parent's columns; none if a foreign key, or else its primary key, is to tell
 */
public record ParentDesign(TableName parent, List<String> by, List<String> references) {
    public ParentDesign {
        by = List.copyOf(by);
        references = List.copyOf(references);
    }

    public static ParentDesign of(Link link) {
        return new ParentDesign(link.parent(), link.columns(), link.parentColumns());
    }

    public Link linkFrom(TableName child) {
        return new Link(child, by, parent, references);
    }

    /** Whether a link is as far as this goes. */
    public boolean allows(Link link) {
        return link.parent().equals(parent)
                && (by.isEmpty() || by.equals(link.columns()))
                && (references.isEmpty() || references.equals(link.parentColumns()));
    }

    /** With the columns that were left out, if the schema leaves no doubt of them. */
    public ParentDesign completed(TableName child, Schema schema) {
        List<Link> declared = schema.table(child).stream()
                .flatMap(table -> table.foreignKeys().stream())
                .map(key -> new Link(child, key.columns(), key.target(), key.targetColumns()))
                .filter(this::allows)
                .distinct()
                .toList();
        if (declared.size() == 1) {
            return of(declared.get(0));
        }
        Optional<UniqueIndex> primary = schema.table(parent).flatMap(Table::primaryKey);
        return references.isEmpty() && !by.isEmpty() && primary.isPresent()
                ? new ParentDesign(parent, by, primary.get().columns())
                : this;
    }
}

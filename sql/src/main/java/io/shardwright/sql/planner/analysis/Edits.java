package io.shardwright.sql.planner.analysis;

import static java.util.Comparator.comparingInt;

import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.SelectItem;
import io.shardwright.sql.syntax.Span;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;

/** Replacements in one text. Spans nest or are apart, as the nodes of a tree do, and the outermost replacement wins. */
public final class Edits {
    private final String text;
    private final NavigableMap<Span, String> replacements =
            new TreeMap<>(comparingInt(Span::start).thenComparingInt(Span::end));

    public Edits(String text) {
        this.text = text;
    }

    public void replace(Span span, String replacement) {
        if (span.isEmpty()) {
            insert(span.start(), replacement);
        } else if (replacements.containsKey(span) || !covers(span)) {
            replacements
                    .subMap(new Span(span.start(), span.start() + 1), new Span(span.end(), span.end()))
                    .clear();
            replacements.put(span, replacement);
        }
    }

    /** Replaces a query by another, in a place where a query in parentheses may stand. */
    public void replace(Block block, String query) {
        replace(block.span(), block.node() instanceof Query ? query : "(" + query + ")");
    }

    /** Adds text after whatever ends at the position. */
    public void insert(int position, String addition) {
        replacements.merge(new Span(position, position), addition, String::concat);
    }

    /** Whether the span has been replaced, alone or with what is around it. */
    public boolean covers(Span span) {
        Span candidate = replacements.floorKey(new Span(span.start(), Integer.MAX_VALUE));
        return candidate != null && candidate.contains(span);
    }

    /** A span with the replacements within it, and the additions at its end. */
    public String render(Span span) {
        StringBuilder result = new StringBuilder();
        int done = span.start();
        for (Map.Entry<Span, String> edit : replacements
                .subMap(new Span(span.start(), span.start()), false, new Span(span.end(), span.end()), true)
                .entrySet()) {
            if (edit.getKey().start() >= done && edit.getKey().end() <= span.end()) {
                append(result, text.substring(done, edit.getKey().start()));
                append(result, edit.getValue());
                done = edit.getKey().end();
            }
        }
        return append(result, text.substring(done, span.end())).toString();
    }

    /** Keeps two tokens apart that the text did not need to, as in {@code FROM(a)} or {@code SELECT*}. */
    private static StringBuilder append(StringBuilder result, String piece) {
        if (!result.isEmpty()
                && !piece.isEmpty()
                && isWordLike(result.charAt(result.length() - 1))
                && isWordLike(piece.charAt(0))) {
            result.append(' ');
        }
        return result.append(piece);
    }

    private static boolean isWordLike(char character) {
        return character > 127 || Character.isLetterOrDigit(character) || "_$\"'".indexOf(character) >= 0;
    }

    /** Gives each edited item of a select list the name that it had, which may have come from what was replaced. */
    public void keepOutputNames(Bindings bindings) {
        keepOutputNames(bindings, any -> true);
    }

    public void keepOutputNames(Bindings bindings, Predicate<Block> within) {
        List<Block> blocks = bindings.blocks();
        for (int index = blocks.size() - 1; index >= 0; index--) {
            if (!blocks.get(index).inView() && within.test(blocks.get(index))) {
                blocks.get(index).items().forEach(this::keepName);
            }
        }
    }

    private void keepName(SelectItem item) {
        Span span = item.span();
        Span first = replacements.ceilingKey(new Span(span.start(), span.start() + 1));
        if (item.alias() != null || first == null || first.isEmpty() || !span.contains(first)) {
            return;
        }
        String name = item.outputName().orElse("?column?");
        if (!name.equals("?column?") && !Bindings.isStar(item.expression())) {
            replacements.merge(
                    new Span(span.end(), span.end()),
                    " AS " + Quoting.identifier(name),
                    (later, alias) -> alias + later);
        }
    }

    /** The whole statement with its edits and with its columns' names kept, unless there is no edit. */
    public Optional<String> result(Bindings bindings) {
        keepOutputNames(bindings);
        return replacements.isEmpty()
                ? Optional.empty()
                : Optional.of(render(bindings.root().span()));
    }
}

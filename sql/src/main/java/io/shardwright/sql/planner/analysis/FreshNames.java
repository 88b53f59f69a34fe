package io.shardwright.sql.planner.analysis;

import java.util.BitSet;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Names such as {@code _c1} and {@code _r2}, for columns and relations, that some texts do not use. */
public final class FreshNames {
    private static final Pattern USED = Pattern.compile("(?<!_)(_++)[cr]\\d", Pattern.CASE_INSENSITIVE);

    /** The numbers of underscores that names in the texts start with. */
    private final BitSet taken;

    private final String prefix;
    private int columns;
    private int relations;

    FreshNames(String text) {
        this(new BitSet(), text);
    }

    private FreshNames(BitSet taken, String text) {
        USED.matcher(text).results().forEach(match -> taken.set(match.group(1).length()));
        this.taken = taken;
        this.prefix = "_".repeat(taken.nextClearBit(1));
    }

    /** Names that one more text does not use either. */
    public FreshNames avoiding(String text) {
        return new FreshNames((BitSet) taken.clone(), text);
    }

    public String column() {
        return prefix + "c" + ++columns;
    }

    public List<String> columns(int count) {
        return Stream.generate(this::column).limit(count).toList();
    }

    public String relation() {
        return prefix + "r" + ++relations;
    }
}

package io.shardwright.sql.parser;

import com.google.common.collect.ImmutableSet;
import java.util.Set;

/** The keywords that cannot stand everywhere a name can. All others are names unless the grammar looks for them. */
final class Keywords {
    private static final Set<String> RESERVED = words("""
            all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create
            current_catalog current_date current_role current_time current_timestamp current_user default deferrable
            desc distinct do else end except false fetch for foreign from grant group having in initially intersect
            into lateral leading limit localtime localtimestamp not null offset on only or order placing primary
            references returning select session_user some symmetric table then to trailing true union unique user
            using variadic when where window with""");

    private static final Set<String> FUNCTION_OR_TYPE_ONLY = words("""
            authorization binary collation concurrently cross current_schema freeze full ilike inner is isnull join
            left like natural notnull outer overlaps right similar tablesample verbose""");

    private static final Set<String> LABELS_ONLY_AFTER_AS = words("""
            array as char character create day except fetch filter for from grant group having hour intersect into
            isnull limit minute month notnull offset on order over overlaps precision returning second to union
            varying where window with within without year""");

    private Keywords() {}

    static Set<String> words(String list) {
        return ImmutableSet.copyOf(list.split("\\s+"));
    }

    /** Whether a lower-case word can name a column or table without quotes. */
    static boolean canNameColumn(String word) {
        return !RESERVED.contains(word) && !FUNCTION_OR_TYPE_ONLY.contains(word);
    }

    static boolean isReserved(String word) {
        return RESERVED.contains(word);
    }

    static boolean canBeBareLabel(String word) {
        return !LABELS_ONLY_AFTER_AS.contains(word);
    }
}

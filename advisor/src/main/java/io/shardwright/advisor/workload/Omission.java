package io.shardwright.advisor.workload;

/** Why a statement is left out of a workload. */
public enum Omission {
    NO_TABLE("they touch no table's rows, as settings, DDL and catalog queries do not", true),
    BULK("they copy whole tables", true),
    CONTINUATION("they fetch more of an earlier result", true),
    OTHER_TABLE("they name tables or collections that are not in the data", false),
    SYNTAX("they could not be parsed", false),
    OPAQUE_CODE("they run code whose statements are not in the input", false),
    UNKNOWN_PREPARED("they execute statements that were prepared before the log begins", false),
    HIDDEN("the server hid or shortened their text", false),
    TOO_LARGE("they are too long or too deeply nested", false),
    TOO_MANY_PATTERNS("the input has more than " + WorkloadBuilder.MOST_PATTERNS + " patterns", false),
    MALFORMED("they are not entries of the file's format", false);

    public final String reason;
    final boolean harmless;

    Omission(String reason, boolean harmless) {
        this.reason = reason;
        this.harmless = harmless;
    }
}

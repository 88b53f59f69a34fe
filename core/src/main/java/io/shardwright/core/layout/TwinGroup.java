package io.shardwright.core.layout;

/** The name of the group in which tables wait while their rows move to those of the group that they are joining. */
public final class TwinGroup {
    private static final String SUFFIX = " (joining)";

    private TwinGroup() {}

    public static String nameFor(String group) {
        return group + SUFFIX;
    }

    public static boolean isTwin(String group) {
        return group.endsWith(SUFFIX);
    }

    /** The group that a twin's tables are joining. */
    public static String original(String twin) {
        return twin.substring(0, twin.length() - SUFFIX.length());
    }
}

package io.shardwright.jdbc;

/** Tells the queries that may hold a COPY from the many that cannot, without reading them as SQL. */
final class CopyWord {
    private static final String WORD = "copy";
    private static final int LOWER_CASE = 0x20;

    private CopyWord() {}

    static boolean isIn(byte[] text, int offset, int length) {
        int end = offset + length;
        int wordStart = offset;
        for (int i = offset; i <= end; i++) {
            if (i == end || !continuesWord(text[i])) {
                if (i - wordStart == WORD.length() && isAt(text, wordStart)) {
                    return true;
                }
                wordStart = i + 1;
            }
        }
        return false;
    }

    private static boolean continuesWord(byte value) {
        return value == '_' || value < 0 || Character.isLetterOrDigit(value);
    }

    private static boolean isAt(byte[] text, int start) {
        for (int i = 0; i < WORD.length(); i++) {
            if ((text[start + i] | LOWER_CASE) != WORD.charAt(i)) {
                return false;
            }
        }
        return true;
    }
}

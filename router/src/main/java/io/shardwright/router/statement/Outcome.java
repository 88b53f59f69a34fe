package io.shardwright.router.statement;

/** How a statement, or one fetch from it, has ended. */
public sealed interface Outcome {
    /** @param tag as in CommandComplete, such as {@code UPDATE 3} */
    record Done(String tag) implements Outcome {
        /** The number that ends the tag. */
        public long count() {
            return Long.parseLong(tag.substring(tag.lastIndexOf(' ') + 1));
        }

        /** The same command with another count; a tag without a count stays as it is. */
        public Done withCount(long count) {
            return hasCount() ? new Done(tag.substring(0, tag.lastIndexOf(' ') + 1) + count) : this;
        }

        /** Whether it is that of a write which found rows. */
        public boolean changedRows() {
            return hasCount() && !tag.endsWith(" 0") && "IUDM".indexOf(tag.charAt(0)) >= 0;
        }

        public boolean hasCount() {
            return !tag.isEmpty() && Character.isDigit(tag.charAt(tag.length() - 1));
        }
    }

    /** The rest of the rows wait for the client to ask, for as long as the transaction lasts. */
    non-sealed interface Suspended extends Outcome {
        /** @param maxRows 0 for all */
        Outcome resume(int maxRows, Answer answer);

        /** Gives up the rest. */
        void close();
    }
}

package io.shardwright.cluster.setup;

import io.shardwright.cluster.node.NodeAddress;

/** Words for the shell commands that remedies offer. */
final class ShellWords {
    private ShellWords() {}

    static String quote(String word) {
        boolean plainInDoubleQuotes = word.chars().noneMatch(c -> "\"$`\\!".indexOf(c) >= 0);
        return plainInDoubleQuotes ? '"' + word + '"' : "'" + word.replace("'", "'\\''") + "'";
    }

    /** The node's URL for the role that is the superuser on most servers. */
    static String asSuperuser(NodeAddress address) {
        return quote(address.withUser("postgres").url());
    }
}

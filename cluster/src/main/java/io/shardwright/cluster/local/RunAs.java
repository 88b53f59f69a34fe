package io.shardwright.cluster.local;

import com.sun.security.auth.module.UnixSystem;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * How to start PostgreSQL, which refuses to run as root. Both ways for root keep its access to files, since the folder
 * and the cache are often below a home that nobody else may enter.
 */
public enum RunAs {
    SELF(""),
    USER_NAMESPACE("unshare --user"),
    /** For containers that forbid user namespaces. */
    NOBODY("setpriv --reuid=65534 --regid=65534 --clear-groups --securebits=+no_setuid_fixup"
            + " --inh-caps=+dac_override --ambient-caps=+dac_override");

    private static final int NOBODY_ID = 65534;

    private final String prefix;

    RunAs(String prefix) {
        this.prefix = prefix;
    }

    static RunAs choose() {
        UnixSystem system = new UnixSystem();
        // A user without an entry in /etc/passwd is reported with no name and the id 0.
        if (system.getUid() != 0 || system.getUsername() == null) {
            return SELF;
        }
        return Stream.of(USER_NAMESPACE, NOBODY)
                .filter(RunAs::works)
                .findFirst()
                .orElseThrow(() -> ShardwrightException.refusal(
                        "PostgreSQL does not run as root, and neither unshare nor setpriv works here.",
                        "Run this as an ordinary user, or install util-linux."));
    }

    List<String> prefix() {
        return prefix.isEmpty() ? List.of() : List.of(prefix.split(" "));
    }

    /** Gives a data directory to the user that PostgreSQL will run as; it insists on owning it. */
    public void claim(Path directory) throws IOException {
        int owner = this == NOBODY ? NOBODY_ID : 0;
        if (this == SELF || Files.getAttribute(directory, "unix:uid").equals(owner)) {
            return;
        }
        try (Stream<Path> tree = Files.walk(directory)) {
            for (Path path : tree.toList()) {
                Files.setAttribute(path, "unix:uid", owner, LinkOption.NOFOLLOW_LINKS);
            }
        }
    }

    private boolean works() {
        try {
            Process probe = new ProcessBuilder((prefix + " true").split(" "))
                    .redirectErrorStream(true)
                    .redirectOutput(Redirect.DISCARD)
                    .start();
            return probe.onExit().join().exitValue() == 0;
        } catch (IOException e) {
            return false;
        }
    }
}

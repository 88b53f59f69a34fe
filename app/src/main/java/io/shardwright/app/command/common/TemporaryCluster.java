package io.shardwright.app.command.common;

import io.shardwright.cluster.local.FileTrees;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.local.LocalFolder;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;

/** A local cluster in a new temporary folder, which stops when its command ends. */
public final class TemporaryCluster {
    private TemporaryCluster() {}

    /** It has yet to be started. */
    public static LocalCluster make(String prefix, boolean keepFolder, Lifetime lifetime, PrintWriter err)
            throws IOException {
        Path directory = Files.createTempDirectory(prefix);
        if (!keepFolder) {
            lifetime.atEnd(() -> {
                try {
                    FileTrees.delete(directory);
                } catch (IOException e) {
                    err.println("Could not remove " + directory + ": " + e.getMessage());
                }
            });
        }
        LocalCluster local = new LocalCluster(new LocalFolder(directory), message -> {});
        lifetime.atEnd(local::close);
        return local;
    }
}

package io.shardwright.cluster.local;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.function.Predicate;

/** Copies and removes folders. */
public final class FileTrees {
    private FileTrees() {}

    public static void delete(Path tree) throws IOException {
        if (Files.exists(tree)) {
            MoreFiles.deleteRecursively(tree, RecursiveDeleteOption.ALLOW_INSECURE);
        }
    }

    /** Files may come and go meanwhile, as they do in a running server; those that go are left out. */
    static void copy(Path source, Path target, Predicate<Path> wanted) throws IOException {
        try {
            if (!Files.isDirectory(target)) {
                Files.copy(source, target, StandardCopyOption.COPY_ATTRIBUTES, StandardCopyOption.REPLACE_EXISTING);
            }
            if (Files.isDirectory(source)) {
                for (Path child : MoreFiles.listFiles(source)) {
                    if (wanted.test(child)) {
                        copy(child, target.resolve(child.getFileName()), wanted);
                    }
                }
            }
        } catch (NoSuchFileException e) {
            if (Files.exists(source)) {
                throw e;
            }
        }
    }
}

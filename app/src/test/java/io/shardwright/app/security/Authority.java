package io.shardwright.app.security;

import io.shardwright.cluster.testing.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A certificate authority of a test's own, made with openssl. */
record Authority(Path directory, String name) {
    /** @param both the certificate and its key in one file */
    record Issued(Path certificate, Path key, Path both) {}

    static Authority create(Path directory, String name) throws Exception {
        Authority authority = new Authority(directory, name);
        authority.request(name);
        return authority;
    }

    Path certificate() {
        return directory.resolve(name + ".crt");
    }

    /** @param host as in {@code IP:127.0.0.1} */
    Issued issue(String subject, String host) throws Exception {
        request(
                subject,
                "-CA",
                name + ".crt",
                "-CAkey",
                name + ".key",
                "-addext",
                "subjectAltName=" + host,
                "-addext",
                "basicConstraints=CA:FALSE");
        Path certificate = directory.resolve(subject + ".crt");
        Path key = directory.resolve(subject + ".key");
        return new Issued(
                certificate,
                key,
                Files.writeString(
                        directory.resolve(subject + ".pem"), Files.readString(certificate) + Files.readString(key)));
    }

    private void request(String subject, String... more) throws Exception {
        try (Programs shell = new Programs(directory)) {
            shell.program(
                            "openssl",
                            Stream.concat(
                                            Stream.of(
                                                    "req",
                                                    "-x509",
                                                    "-newkey",
                                                    "ec",
                                                    "-pkeyopt",
                                                    "ec_paramgen_curve:P-256",
                                                    "-nodes",
                                                    "-subj",
                                                    "/CN=" + subject,
                                                    "-keyout",
                                                    subject + ".key",
                                                    "-out",
                                                    subject + ".crt"),
                                            Stream.of(more))
                                    .toArray())
                    .succeeds();
        }
    }
}

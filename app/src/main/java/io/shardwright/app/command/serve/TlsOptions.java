package io.shardwright.app.command.serve;

import io.shardwright.app.command.common.Subcommand;
import io.shardwright.cluster.tls.Pem;
import io.shardwright.router.server.ClientTls;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The mixin by which a router and its dashboard get their certificate. */
final class TlsOptions {
    @Option(
            names = "--tls-cert",
            paramLabel = "FILE",
            description = "The certificate, in PEM. Clients and the dashboard must then use TLS.")
    private @Nullable Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "Its key. Default: the same file.")
    private @Nullable Path key;

    @Option(
            names = "--tls-client-ca",
            paramLabel = "FILE",
            description = "Clients must also show a certificate from this authority.")
    private @Nullable Path clientAuthority;

    @Option(names = "--tls-optional", description = "Let clients in without TLS too.")
    private boolean optional;

    Optional<ClientTls> read(Subcommand command) {
        if (certificate == null) {
            if (key != null || clientAuthority != null || optional) {
                throw command.wrongUsage("The other --tls options need --tls-cert.");
            }
            return Optional.empty();
        }
        if (optional && clientAuthority != null) {
            throw command.wrongUsage("With --tls-optional a client could go round --tls-client-ca. Give one of them.");
        }
        return Optional.of(new ClientTls(
                Pem.server(certificate, key == null ? certificate : key, Optional.ofNullable(clientAuthority)),
                !optional,
                clientAuthority != null));
    }
}

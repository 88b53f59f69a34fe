package io.shardwright.app.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.app.Console;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.tls.Credentials;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.router.Router;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class SecretsSuite {
    @Test
    void noSecretIsInTheCatalogOrOpenToOtherUsers() throws Exception {
        try (TestCluster nodes = TestCluster.start(2);
                Router router = Router.start(nodes.cluster(), Loopback.address(0))) {
            NodeLogin owner = nodes.user(router.port());
            Jdbc.execute(owner, """
                    CREATE TABLE items (id int PRIMARY KEY, code int UNIQUE);
                    CREATE ROLE reader LOGIN PASSWORD 'reader-secret'; GRANT SELECT (id) ON items TO reader""");
            nodes.apply("groups: {g: {tables: {items: {id: hashed}}}}");
            Jdbc.execute(new NodeLogin(owner.address().withUser("reader"), "reader-secret"), "SELECT id FROM items");

            CatalogUrl url = nodes.cluster().catalog().url();
            CatalogUrl anonymous =
                    new CatalogUrl(url.kind(), false, Optional.empty(), url.servers(), url.path(), Credentials.NONE);

            assertThatThrownBy(() -> Cluster.open(anonymous, nodes.cluster().passwords()))
                    .hasMessageContaining("does not let this login in");
            assertThat(Files.getPosixFilePermissions(nodes.folder()))
                    .isEqualTo(PosixFilePermissions.fromString("rwx------"));
            assertThat(new Console(nodes.folder()).prints(0, "status --json")
                            + url
                            + nodes.cluster().state()
                            + Files.readString(nodes.folder().resolve("node1.log")))
                    .doesNotContain(
                            owner.password(),
                            nodes.cluster().login("node1").password(),
                            url.credentials().password().orElseThrow(),
                            "reader-secret");
        }
    }
}

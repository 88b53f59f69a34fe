package io.shardwright.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DriverUrlTest {
    @Test
    void theRoutersPropertiesStayAwayFromPgjdbc() {
        Properties given = new Properties();
        given.setProperty("user", "overridden");
        given.setProperty("nodeConnections", "7");
        DriverUrl url = DriverUrl.parse("jdbc:shardwright:zk://a,b:1/shop?user=app&routerPassword=s%26cret=", given);

        assertThat(url.router().catalog()).hasToString("zk://a:2181,b:1/shop");
        assertThat(url.router().routerPassword()).isEqualTo("s&cret=");
        assertThat(url.router().limits().nodeConnections()).isEqualTo(7);
        assertThat(url.forPgjdbc()).isEqualTo(Map.of("user", "app"));
        assertThat(url + " " + url.router()).doesNotContain("cret");
        assertThat(given).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource({
        "//host/db?password=secret, 22023, zk://HOST",
        "zk://app:secret/x@host/shop, 22023, zk://HOST",
        "zk://host/shop?password=secret%, 22023, escape",
        "zk://host/shop?nodeConnections=0, 22023, nodeConnections",
        "zk://host/shop?gatherLimit=much, 22023, gatherLimit",
        "zk://host/shop?sslmode=require, 0A000, TLS",
        "zk://host/shop?ssl, 0A000, TLS",
        "zk://host/shop?socketFactory=Mine, 0A000, socketFactory"
    })
    void aBadUrlIsExplainedWithoutItsPasswords(String rest, String state, String words) {
        assertThatThrownBy(() -> ShardwrightDriver.parse(DriverUrl.PREFIX + rest, new Properties()))
                .hasMessageContaining(words)
                .hasMessageNotContaining("secret")
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo(state));
    }

    @Test
    void otherDriversUrlsAreLeftToThem() throws SQLException {
        assertThat(new ShardwrightDriver().connect("jdbc:postgresql:shop", null))
                .isNull();
    }
}

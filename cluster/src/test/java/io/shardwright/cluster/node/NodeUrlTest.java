package io.shardwright.cluster.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.error.ShardwrightException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NodeUrlTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            postgresql://sw:p@db_1/shop                      | postgresql://sw@db_1:5432/shop      | p
            POSTGRES://sw:a%2Fb+c@d@[::1]:6000/my%20shop     | postgresql://sw@[::1]:6000/my%20shop | a/b+c@d
            jdbc:postgresql://h:1/d?user=sw&password=x%3D=y  | postgresql://sw@h:1/d               | x==y
            postgresql://sw@h?sslmode=prefer                 | postgresql://sw@h:5432/sw           | elsewhere
            postgresql://sw@h/d?sslmode=REQUIRE              | postgresql://sw@h:5432/d?sslmode=require | elsewhere
            postgresql://sw@h/d?sslrootcert=/my%20ca         | postgresql://sw@h:5432/d?sslmode=verify-full&sslrootcert=/my%20ca | elsewhere
            postgresql://sw@h/d?sslmode=require&sslrootcert=/ca | postgresql://sw@h:5432/d?sslmode=verify-ca&sslrootcert=/ca | elsewhere
            """)
    void readsTheFormsThatClientsTake(String text, String address, String password) {
        NodeUrl url = NodeUrl.parse(text);
        NodeLogin login = url.before(Passwords.always("elsewhere")).login(url.address());
        assertThat(login).hasToString(address);
        assertThat(login.password()).isEqualTo(password);
        assertThat(NodeUrl.parse(login.urlWithPassword()).address()).isEqualTo(url.address());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mysql://u:secret@h/d",
                "postgresql://h/d?password=secret",
                "postgresql://u:secret/x@h/d",
                "postgresql://u:secret%@h/d",
                "postgresql://u:secret@h:port/d",
                "postgresql://u:secret@a,b/d",
                "postgresql://u:secret@h/d?sslmode=verify",
                "postgresql://u:secret@h/d?sslmode=require&sslrootcert=system",
                "postgresql://u@h/d?secret"
            })
    void refusesTheRestWithoutRepeatingThePassword(String text) {
        assertThatThrownBy(() -> NodeUrl.parse(text))
                .isInstanceOf(ShardwrightException.class)
                .hasNoCause()
                .hasMessageNotContaining("secret");
    }
}

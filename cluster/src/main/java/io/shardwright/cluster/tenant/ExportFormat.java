package io.shardwright.cluster.tenant;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.shardwright.cluster.tenant.TenantTable.StoredColumn;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Map;

/**
 * A tenant's export, in UTF-8: a {@link Header} on one line; for each of its tables, rows in the text format of COPY and
 * then {@link #END_OF_ROWS}; a {@link Trailer} on one line. COPY escapes line feeds and backslashes, so a row is one line
 * and never looks like the end.
 */
final class ExportFormat {
    static final String NAME = "shardwright tenant";
    static final int VERSION = 1;
    static final byte[] END_OF_ROWS = "\\.\n".getBytes(US_ASCII);

    static final JsonMapper JSON = JsonMapper.builder()
            .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .defaultSetterInfo(JsonSetter.Value.construct(Nulls.FAIL, Nulls.FAIL))
            .build();

    /** @param taken the time of the snapshot */
    record Header(String format, int version, String group, String tenant, String taken, List<Section> tables) {}

    /** @param sequences by column, the last value that its sequence had given to any tenant */
    record Section(
            String schema, String name, String tenantColumn, List<StoredColumn> columns, Map<String, Long> sequences) {
        TableName table() {
            return new TableName(schema, name);
        }

        List<String> columnNames() {
            return columns.stream().map(StoredColumn::name).toList();
        }
    }

    /**
     * @param rows of each table
     * @param sha256 of every byte before this line
     */
    record Trailer(List<Long> rows, String sha256) {}

    private ExportFormat() {}
}

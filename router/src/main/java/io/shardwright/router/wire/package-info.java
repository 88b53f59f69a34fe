/** PostgreSQL's wire protocol: messages, rows, values and errors. */
package io.shardwright.router.wire;

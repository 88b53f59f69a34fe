/** COPY in both directions, and its text, CSV and binary formats. */
package io.shardwright.router.copy;

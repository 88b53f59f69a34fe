/** Schema changes through the router: their versions, locks and global indexes. */
package io.shardwright.router.ddl;

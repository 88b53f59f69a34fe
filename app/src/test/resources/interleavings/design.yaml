groups:
  shop:
    shards: 6
    tables:
      accounts: {shop: hashed}
      tasks: {shop: hashed}
      tickets: {shop: hashed}
      payments: {shop: hashed}
      orders: {shop: hashed}
      lines: {shop: hashed}
      uses: {shop: hashed}
      marks: {spot: hashed}
      copies: {spot: hashed}
      secrets: {shop: hashed}
  file:
    tables:
      files: {file: hashed}
      file_marks: {spot: hashed}
reference: [rates, reference_marks]
functions:
  become: {group: shop, argument: shop}
  enter: {group: shop, argument: shop}

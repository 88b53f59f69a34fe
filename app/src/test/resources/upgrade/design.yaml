groups:
  customer:
    splitAt: [[100]]
    tables:
      orders: {customer: 1}
      lines: {customer: 1}
      audit: {customer: 1}
      visits: {customer: 1}
  log:
    splitAt: [[10001]]
    tables:
      logs: {id: 1}
reference: [kinds]
indexes:
  orders_by_city: {table: orders, columns: [city], mode: async}
functions:
  audit_order: {group: customer}

groups:
  account:
    tables:
      accounts: {id: hashed}
      notes: {account_id: hashed}
reference: [plans]

"""What claude's hooks send, and the answers that they take."""

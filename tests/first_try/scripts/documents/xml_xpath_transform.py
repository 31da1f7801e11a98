# Query the catalogue with XPath and turn it into a price list with XSLT.
from lxml import etree

doc = etree.parse("docs/catalog.xml")
ns = {"s": "https://example.com/stock"}
print("Low stock:", [str(name) for name in doc.xpath("//item[s:count < 5]/name/text()", namespaces=ns)])
print("Units:", int(doc.xpath("sum(//s:count)", namespaces=ns)))

transform = etree.XSLT(etree.XML("""
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/>
  <xsl:template match="/">
    <xsl:for-each select="//item">
      <xsl:sort select="price" data-type="number" order="descending"/>
      <xsl:value-of select="concat(@sku, ' ', name, ': ', price, '&#10;')"/>
    </xsl:for-each>
  </xsl:template>
</xsl:stylesheet>"""))
print(transform(doc))

<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:espi="http://naesb.org/espi">
  <title>Press shop</title>
  <entry>
    <link rel="self" href="UsagePoint/1"/>
    <link rel="related" href="UsagePoint/1/MeterReading"/>
    <content>
      <espi:UsagePoint><espi:ServiceCategory><espi:kind>0</espi:kind></espi:ServiceCategory></espi:UsagePoint>
    </content>
  </entry>
  <entry>
    <link rel="self" href="UsagePoint/1/MeterReading/1"/>
    <link rel="up" href="UsagePoint/1/MeterReading"/>
    <link rel="related" href="UsagePoint/1/MeterReading/1/IntervalBlock"/>
    <link rel="related" href="ReadingType/1"/>
    <content><espi:MeterReading/></content>
  </entry>
  <entry>
    <link rel="self" href="UsagePoint/1/MeterReading/1/IntervalBlock/1"/>
    <link rel="up" href="UsagePoint/1/MeterReading/1/IntervalBlock"/>
    <content>
      <espi:IntervalBlock>
        <espi:IntervalReading>
          <espi:cost>874000</espi:cost>
          <espi:timePeriod><espi:duration>900</espi:duration><espi:start>1772427600</espi:start></espi:timePeriod>
          <espi:value>46</espi:value>
        </espi:IntervalReading>
        <espi:IntervalReading>
          <espi:cost>988000</espi:cost>
          <espi:timePeriod><espi:duration>900</espi:duration><espi:start>1772428500</espi:start></espi:timePeriod>
          <espi:value>52</espi:value>
        </espi:IntervalReading>
      </espi:IntervalBlock>
    </content>
  </entry>
  <entry>
    <link rel="self" href="ReadingType/1"/>
    <content>
      <espi:ReadingType>
        <espi:currency>978</espi:currency>
        <espi:flowDirection>1</espi:flowDirection>
        <espi:powerOfTenMultiplier>3</espi:powerOfTenMultiplier>
        <espi:uom>72</espi:uom>
      </espi:ReadingType>
    </content>
  </entry>
</feed>
